// Periodic and mirrored boundaries and a lone corner keep their order.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 4 2-D sweeps
// CHECK: tessera: kernel: host
#include "trials.h"

#define G(y, x) g[(y) * (w + 2) + (x)]

STENCIL void kernel(double *g, double *next, int h, int w, double wall, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y = 1; y <= h; y++) {
      G(y, 0) = G(y, w);
      G(y, w + 1) = G(y, 1);
    }
    for (int x = 0; x <= w + 1; x++)
      G(0, x) = 2 * wall - G(1, x);
    G(h + 1, 0) = G(h, 1);
    for (int y = 1; y <= h; y++)
      for (int x = 1; x <= w; x++)
        next[y * (w + 2) + x] =
            0.2 * (G(y - 1, x + 1) + G(y + 1, x - 1) + G(y, x - 1) + G(y, x + 1));
    double *t = g;
    g = next;
    next = t;
  }
}

static void trial(int n, int steps) {
  int cells = (n + 2) * (n + 3);
  double *a = doubles(cells), *b = doubles(cells);
  kernel(a, b, n + 1, n, 1.25, steps);
  SHOW(a, cells);
  SHOW(b, cells);
}
