// Division stays division, and multiply-adds are fused just where the plain build fuses them.
// RUN: %same %s -march=native | FileCheck %s
// RUN: %same %s -march=native -ffp-contract=off | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 1-D sweep
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(double *a, double *b, int n, double nu, double dt, double hx, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int x = 1; x < n - 1; x++) {
      double product = nu * a[x];
      b[x] = product + a[x] + nu * dt * (a[x - 1] - 2.1 * a[x] + a[x + 1]) / (hx * hx + dt);
    }
    double *t = a;
    a = b;
    b = t;
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n), *b = doubles(n);
  kernel(a, b, n, noise() / 10, noise() / 7, noise(), steps);
  SHOW(a, n);
  SHOW(b, n);
}
