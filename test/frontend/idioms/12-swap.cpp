// `std::swap` of whole objects, and a swap of pointers to them.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -O0 | FileCheck %s
// CHECK: tessera: objects: host
// CHECK: tessera: pointers: host
#include "trials.h"

#include <utility>
#include <vector>

struct Grid {
  int rows, columns;
  std::vector<double> cells;
};

static void step(Grid &next, const Grid &now) {
  for (int y = 1; y < now.rows; ++y)
    for (int x = 0; x < now.columns - 1; ++x)
      next.cells[y * next.columns + x] =
          0.3 * now.cells[(y - 1) * now.columns + x] + 0.6 * now.cells[y * now.columns + x + 1];
}

STENCIL void objects(Grid &now, Grid &next, int steps) {
  for (int s = 0; s < steps; ++s) {
    step(next, now);
    std::swap(next, now);
  }
}

STENCIL Grid *pointers(Grid *now, Grid *next, int steps) {
  for (int s = 0; s < steps; ++s) {
    step(*next, *now);
    std::swap(next, now);
  }
  return now;
}

static void trial(int n, int steps) {
  double *start = doubles(2 * n * n);
  Grid a{n, n, {start, start + n * n}}, b{n, n, {start + n * n, start + 2 * n * n}};
  objects(a, b, steps);
  printf(" %d", pointers(&a, &b, steps) == &a);
  SHOW(a.cells.data(), n * n);
  SHOW(b.cells.data(), n * n);
}
