// A home-made class with live assertions, and Eigen's column-major matrix with its own.
// RUN: %same %s -isystem/usr/include/eigen3 | FileCheck %s
// CHECK: tessera: kernel: host
#include "trials.h"

#include <Eigen/Core>
#include <cassert>
#include <vector>

struct Plane {
  std::vector<double> cells;
  int pitch;
  double &operator()(int y, int x) {
    assert(x >= 0 && x < pitch);
    return cells.at(y * pitch + x);
  }
};

// CHECK-NOT: not taken
template <class Grid>
[[tessera::stencil]] void kernel(Grid &in, Grid &out, int rows, int columns, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y = 1; y < rows; ++y)
      for (int x = 1; x < columns - 1; ++x)
        out(y, x) = 0.3 * in(y - 1, x - 1) + 0.6 * in(y, x + 1);
    std::swap(in, out);
  }
}

static void trial(int n, int steps) {
  int cells = n * (n + 1);
  double *first = doubles(cells), *second = doubles(cells);
  Plane a{{first, first + cells}, n + 1}, b{{second, second + cells}, n + 1};
  kernel(a, b, n, n + 1, steps);
  SHOW(a.cells.data(), cells);
  SHOW(b.cells.data(), cells);
  Eigen::MatrixXd c = Eigen::MatrixXd::Map(first, n, n + 1),
                  d = Eigen::MatrixXd::Map(second, n, n + 1);
  kernel(c, d, n, n + 1, steps);
  SHOW(c.data(), cells);
  SHOW(d.data(), cells);
}
