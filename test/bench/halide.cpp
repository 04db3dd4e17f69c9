// heat2d, box2d and heat3d as Halide pipelines: `halide KERNEL` prints what that program prints.
// Several steps are fused in overlapped tiles. The time leaves out Halide's compilation.
#if __has_include(<Halide.h>) // only the benchmark installs it
#include "harness.h"

#include <Halide.h>
#include <string>

using namespace Halide;

/// Gives a cell of the last step by its offsets; the first is along a row.
using Neighbours = std::function<Expr(int, int, int)>;

struct Problem {
  std::vector<int> extents;
  int steps, fused, tileRows, tileSlices;
  std::function<Expr(const Neighbours &)> update;
};

/// Both grids start with the same rim, so a step can hand the rim on.
static Func fuse(const Problem &problem, ImageParam input, int steps) {
  Var x, y, z, xi, yi, zi;
  bool isVolume = problem.extents.size() == 3;
  std::vector<Var> point{x, y, z};
  point.resize(problem.extents.size());
  Expr inside = cast<bool>(1);
  for (size_t dim = 0; dim < point.size(); ++dim)
    inside = inside && point[dim] > 0 && point[dim] < problem.extents[dim] - 1;

  std::vector<Func> levels(1);
  levels[0](point) = BoundaryConditions::repeat_edge(input)(point);
  for (int step = 0; step < steps; ++step) {
    Func last = levels.back(), next;
    auto at = [&](int dx, int dy, int dz) -> Expr {
      return isVolume ? last(x + dx, y + dy, z + dz) : last(x + dx, y + dy);
    };
    next(point) = select(inside, likely(problem.update(at)), at(0, 0, 0));
    levels.push_back(next);
  }

  Func output = levels.back();
  int lanes = 64 / input.type().bytes();
  if (isVolume)
    output.split(y, y, yi, problem.tileRows)
        .split(z, z, zi, problem.tileSlices)
        .reorder(x, yi, zi, y, z)
        .parallel(z)
        .vectorize(x, lanes);
  else
    output.tile(x, y, xi, yi, problem.tileRows, problem.tileSlices)
        .parallel(y)
        .vectorize(xi, lanes);
  for (int level = 0; level < steps; ++level)
    levels[level]
        .store_at(output, isVolume ? y : x)
        .compute_at(output, isVolume ? zi : yi)
        .vectorize(x, lanes);
  output.compile_jit();
  return output;
}

template <class Cell>
static void solve(const Problem &problem) {
  size_t cells = 1;
  for (int extent : problem.extents)
    cells *= extent;
  std::vector<Cell> grids[2] = {noise<Cell>(cells, 1), noise<Cell>(cells, 1)};
  Buffer<Cell> from(grids[0].data(), problem.extents), to(grids[1].data(), problem.extents);
  ImageParam input(type_of<Cell>(), problem.extents.size());
  // The programs print the last two steps.
  int rest = (problem.steps - 1) % problem.fused;
  Func many = fuse(problem, input, problem.fused), one = fuse(problem, input, 1);
  Func few = rest ? fuse(problem, input, rest) : Func();
  auto apply = [&](Func pipeline) {
    input.set(from);
    pipeline.realize(to);
    std::swap(from, to);
  };
  timed([&] {
    for (int pass = 0; pass < (problem.steps - 1) / problem.fused; ++pass)
      apply(many);
    if (rest)
      apply(few);
    apply(one);
  });
  bool isFirstNewest = from.data() == grids[0].data();
  report(grids[!isFirstNewest]);
  report(grids[isFirstNewest]);
}

int main(int argc, char **argv) {
  std::string kernel = argc > 1 ? argv[1] : "";
  if (kernel == "heat2d")
    solve<double>({{5000, 5000},
                   100,
                   argOr(argc, argv, 2, 9),
                   argOr(argc, argv, 3, 512),
                   250,
                   [](const Neighbours &u) {
                     Expr around = u(0, -1, 0) + u(0, 1, 0) + u(-1, 0, 0) + u(1, 0, 0);
                     return u(0, 0, 0) + Expr(0.2) * (around - 4 * u(0, 0, 0));
                   }});
  else if (kernel == "box2d")
    solve<float>({{7003, 7000},
                  100,
                  argOr(argc, argv, 2, 9),
                  argOr(argc, argv, 3, 1024),
                  250,
                  [](const Neighbours &u) {
                    return 0.25f * u(0, 0, 0) +
                           0.125f * (u(0, -1, 0) + u(0, 1, 0) + u(-1, 0, 0) + u(1, 0, 0)) +
                           0.0625f * (u(-1, -1, 0) + u(1, -1, 0) + u(-1, 1, 0) + u(1, 1, 0));
                  }});
  else if (kernel == "heat3d")
    solve<float>({{400, 400, 400},
                  64,
                  argOr(argc, argv, 2, 3),
                  argOr(argc, argv, 3, 40),
                  100,
                  [](const Neighbours &u) {
                    return 0.4f * u(0, 0, 0) + 0.1f * (u(0, 0, -1) + u(0, 0, 1) + u(0, -1, 0) +
                                                       u(0, 1, 0) + u(-1, 0, 0) + u(1, 0, 0));
                  }});
  else
    return 2;
}
#endif
