// Each conversion between `float` and `double` stays where the language puts it.
// RUN: %same %s -march=native | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 1-D sweep
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL double kernel(float *a, float *b, int n, int steps) {
  double norm = 0;
  for (int s = 0; s < steps; ++s) {
    for (int x = 1; x < n - 1; x++) {
      b[x] = a[x] + 0.1 * (a[x - 1] + a[x + 1]) + x * 1e-3;
      norm += b[x];
    }
    float *t = a;
    a = b;
    b = t;
  }
  return norm;
}

static void trial(int n, int steps) {
  float *a = floats(n), *b = floats(n);
  printf(" %a", kernel(a, b, n, steps));
  SHOW(a, n);
  SHOW(b, n);
}
