// Two half steps with the roles reversed, of which the last may be left out.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 2 1-D sweeps
// CHECK: tessera: kernel: host
#include "trials.h"

static void sweep(double *to, const double *from, int n) {
  for (int x = 1; x < n - 1; x++)
    to[x] = 0.3 * from[x - 1] + 0.6 * from[x + 1];
}

STENCIL void kernel(double *a, double *b, int n, int steps) {
  for (int s = 0; s < steps; s += 2) {
    sweep(b, a, n);
    if (s + 1 < steps)
      sweep(a, b, n);
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n), *b = doubles(n);
  kernel(a, b, n, steps);
  SHOW(a, n);
  SHOW(b, n);
}
