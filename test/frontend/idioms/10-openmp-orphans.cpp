// A collapsed loop in a function of its own, with its team undone and with a share for each thread.
// RUN: env OMP_NUM_THREADS=3 %same %s -march=native -fopenmp | FileCheck %s
// CHECK-DAG: took 'whole' for host: a time loop of 1 3-D sweep, writing '{{[ab]}}', '{{[ab]}}'; time tiles
// CHECK-DAG: took 'smooth' for host: 1 3-D sweep, writing 'to'; tiles across sweeps, {{[0-9]+}} lanes
// CHECK-DAG: took 'plane' for host: 1 2-D sweep, writing 'to'; tiles across sweeps
// CHECK-DAG: tessera: whole: host
// CHECK-DAG: tessera: smooth: host
// CHECK-DAG: tessera: plane: host
#include "trials.h"

#include <utility>

namespace {

struct Box {
  int planes, rows, columns;
  double *cells;
  double &operator()(int z, int y, int x) const { return cells[(z * rows + y) * columns + x]; }
};

#define SMOOTH                                                                                     \
  _Pragma("omp for collapse(2)") for (int z = 1; z < to.planes - 1;                                \
                                      ++z) for (int y = 1; y < to.rows - 1;                        \
                                                ++y) for (int x = 1; x < to.columns - 1; ++x)      \
      to(z, y, x) += 0.3 * from(z - 1, y, x) - 0.2 * from(z, y + 1, x) + 0.1 * from(z, y, x - 1)

void advance(const Box &to, const Box &from) { SMOOTH; }

STENCIL void smooth(const Box &to, const Box &from) { SMOOTH; }

STENCIL void plane(double *to, const double *from, int n) {
#pragma omp for collapse(2) schedule(static)
  for (int y = 1; y < n; ++y)
    for (int x = 1; x < n - 1; ++x)
      to[y * n + x] += from[(y - 1) * n + x] - from[y * n + x + 1];
}

STENCIL void whole(Box a, Box b, int steps) {
#pragma omp parallel
  for (int s = 0; s < steps; ++s) {
    advance(b, a);
#pragma omp single
    std::swap(a, b);
  }
}

} // namespace

static void trial(int n, int steps) {
  long cells = n * (n + 1L) * (n + 2);
  Box a{n, n + 1, n + 2, doubles(cells)}, b{n, n + 1, n + 2, doubles(cells)};
  whole(a, b, steps);
#pragma omp parallel
  {
    smooth(a, b);
    plane(b.cells, a.cells, n);
  }
  SHOW(a.cells, cells);
  SHOW(b.cells, cells);
}
