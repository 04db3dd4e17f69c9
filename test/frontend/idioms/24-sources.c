// Lists of sources and receivers at flat positions, two of them at the same cell.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 3 2-D sweeps
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(float *u, float *v, const int *where, const float *weight, const float *pulse,
                    float *trace, int points, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        v[y * n + x] = 0.4f * u[y * n + x - 1] + 0.5f * u[(y + 1) * n + x];
    for (int k = 0; k < points; k++)
      v[where[k]] += weight[k] * pulse[s];
    for (int k = 0; k < points; k++)
      trace[s * points + k] = 0.5f * (v[where[k]] + v[where[k] + 1]);
    float *t = u;
    u = v;
    v = t;
  }
}

static void trial(int n, int steps) {
  int points = n > 2 ? 3 : 0, where[] = {n + 1, n * n / 2, n + 1};
  float *a = floats(n * n), *b = floats(n * n), *trace = floats(steps * points);
  kernel(a, b, where, floats(points), floats(steps), trace, points, n, steps);
  SHOW(a, n * n);
  SHOW(b, n * n);
  SHOW(trace, steps * points);
}
