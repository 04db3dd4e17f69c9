// Loops over weights, with a constant radius and local arrays, and with a run-time radius.
// RUN: %same %s | FileCheck %s
// CHECK: tessera: constant: host
// CHECK: tessera: atRunTime: host
#include "trials.h"

STENCIL void constant(float *a, float *b, const float *w, int n) {
  for (int y = 2; y < n - 2; y++)
    for (int x = 2; x < n - 2; x++) {
      float ring[3];
      for (int d = 0; d < 3; d++)
        ring[d] = a[(y - d) * n + x] + a[y * n + x + d];
      for (int d = 0; d < 3; d++)
        b[y * n + x] += w[d] * ring[2 - d];
    }
}

STENCIL void atRunTime(float *a, float *b, const float *w, int n, int radius, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y = radius; y < n - radius; y++)
      for (int x = radius; x < n - radius; x++) {
        int p = y * n + x;
        float sum = w[0] * a[p];
        for (int d = 1; d <= radius; d++)
          sum += w[d] * (a[p - d * n] - a[p + d]);
        b[p] = sum / 4;
      }
    float *t = a;
    a = b;
    b = t;
  }
}

static void trial(int n, int steps) {
  float *a = floats(n * n), *b = floats(n * n);
  constant(a, b, floats(3), n);
  for (int radius = 0; radius < 4; radius += 3)
    atRunTime(a, b, floats(radius + 1), n, radius, steps);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
