// Sweeps with bounds and strides of their own make one step.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 3 2-D sweeps, writing 'q', 'face', 'peak'
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(double *face, double *q, double *peak, int h, int n, double k, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y = 0; y < h; y++)
      for (int x = 0; x <= n; x++)
        face[y * (n + 1) + x] = k * (q[y * (n + 2) + x + 1] - q[y * (n + 2) + x]);
    for (int y = 0; y < h; y++) {
      for (int x = 1; x <= n; x++)
        q[y * (n + 2) + x] += face[y * (n + 1) + x] - face[y * (n + 1) + x - 1];
      for (int x = 0; x < n; x++)
        peak[y * n + x] =
            q[y * (n + 2) + x + 1] > peak[y * n + x] ? q[y * (n + 2) + x + 1] : peak[y * n + x];
    }
  }
}

static void trial(int n, int steps) {
  double *face = doubles(n * (n + 1)), *q = doubles(n * (n + 2)), *peak = doubles(n * n);
  kernel(face, q, peak, n, n, 0.3, steps);
  SHOW(face, n * (n + 1));
  SHOW(q, n * (n + 2));
  SHOW(peak, n * n);
}
