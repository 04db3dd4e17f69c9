// Pointers, extents and even the time counter behind a struct. One that is never read may be null.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 2-D sweep
// CHECK: tessera: kernel: host
#include "trials.h"

struct Mesh {
  void *data;
  int rows, columns, step;
};

STENCIL void kernel(struct Mesh *m, const struct Mesh *rhs, int last) {
  for (m->step = 0; m->step < last; m->step++)
    for (int r = 0; r < m->rows; r++)
      for (int c = 1; c < m->columns; c++)
        ((double *)m->data)[r * m->columns + c] +=
            ((double *)rhs->data)[(r + 1) * rhs->columns + c - 1];
}

static void trial(int n, int steps) {
  struct Mesh m = {doubles(n * n), n, n, -1}, rhs = {doubles((n + 1) * (n + 2)), n + 1, n + 2, 0};
  kernel(&m, steps && n > 1 ? &rhs : NULL, steps);
  printf(" %d", m.step);
  SHOW((double *)m.data, n * n);
}
