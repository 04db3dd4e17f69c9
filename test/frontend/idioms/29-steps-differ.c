// A first step of its own, and an order of sweeps that flips.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 5 2-D sweeps
// CHECK: tessera: kernel: host
#include "trials.h"

static int flip;

static void along(double *to, const double *from, int n, int offset) {
  for (int y = 1; y < n; y++)
    for (int x = 1; x < n; x++)
      to[y * n + x] = 0.3 * from[y * n + x] + 0.6 * from[y * n + x - offset];
}

STENCIL void kernel(double *u, double *v, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    if (s == 0)
      along(u, v, n, 0);
    if (flip) {
      along(v, u, n, 1);
      along(u, v, n, n);
    } else {
      along(v, u, n, n);
      along(u, v, n, 1);
    }
    flip = !flip;
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n);
  kernel(a, b, n, steps);
  printf(" %d", flip);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
