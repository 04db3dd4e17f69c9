// Calls to libm give the library's own results, and one that changes by step becomes a table.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -fno-math-errno | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 1-D sweep
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(double *depth, double *load, int n, double exponent, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int x = 1; x < n; x++) {
      double c = sqrt(9.81 * depth[x]);
      load[x] = pow(c, exponent) + fabs(depth[x - 1] - 1.5) + expf(-(float)c) * sin(0.3 * s);
    }
    double *t = depth;
    depth = load;
    load = t;
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n), *b = doubles(n);
  kernel(a, b, n, noise() / 2, steps);
  SHOW(a, n);
  SHOW(b, n);
}
