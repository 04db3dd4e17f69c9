// Each buffer keeps a rim of its own, and the corners need not exist.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 2-D sweep
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(double *a, double *b, int h, int w, double c, int steps) {
  while (steps-- > 0) {
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++)
        b[y * w + x] =
            c * (a[y * w + x - 1] + a[y * w + x + 1] + a[(y - 1) * w + x] + a[(y + 1) * w + x]);
    double *t = a;
    a = b;
    b = t;
  }
}

static void trial(int n, int steps) {
  int cells = n ? n * (n + 2) - 1 : 0;
  double *a = doubles(cells), *b = doubles(cells);
  kernel(a, b, n, n + 2, 0.26, steps);
  SHOW(a, cells);
  SHOW(b, cells);
}
