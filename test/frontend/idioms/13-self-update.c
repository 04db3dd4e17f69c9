// A cell that is updated from itself and from other arrays.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 2 1-D sweeps, writing 'pressure', 'velocity';
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(float *velocity, float *pressure, int n, float c, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int x = 1; x < n; x++)
      velocity[x] += c * (pressure[x] - pressure[x - 1]);
    for (int x = 0; x < n - 1; x++)
      pressure[x] = 0.99f * pressure[x] + c * (velocity[x + 1] - velocity[x]);
  }
}

static void trial(int n, int steps) {
  float *a = floats(n), *b = floats(n);
  kernel(a, b, n, 0.4f, steps);
  SHOW(a, n);
  SHOW(b, n);
}
