// Read-only grids with fewer dimensions, or without the halo.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 2-D sweep, writing 'a', 'b'
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(double *a, double *b, const float *speed, const double *profile,
                    const double *slope, int n, int halo, int steps) {
  int w = n + 2 * halo;
  for (int s = 0; s < steps; ++s) {
    for (int y = 0; y < n; y++) {
      double damping = profile[y] / 4;
      for (int x = 0; x < n; x++) {
        int p = (y + halo) * w + x + halo;
        b[p] = a[p] + speed[y * n + x] * damping * slope[x] * (a[p + 1] - a[p - w]);
      }
    }
    double *t = a;
    a = b;
    b = t;
  }
}

static void trial(int n, int steps) {
  int cells = (n + 4) * (n + 4);
  double *a = doubles(cells), *b = doubles(cells);
  kernel(a, b, floats(n * n), doubles(n), doubles(n), n, 2, steps);
  SHOW(a, cells);
  SHOW(b, cells);
}
