// Sums in their order, counts and extrema. One feeds the next sweep, and one is logged.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 3 2-D sweeps
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL double kernel(double *a, double *b, double *log, int *rises, int n, int steps) {
  double worst = 0;
  for (int s = 0; s < steps; ++s) {
    double total = 0;
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) {
        b[y * n + x] = 0.4 * a[y * n + x - 1] + 0.5 * a[(y + 1) * n + x];
        double d = fabs(b[y * n + x] - a[y * n + x]);
        total += d * d;
        if (worst < d)
          worst = d;
        if (b[y * n + x] > a[y * n + x])
          ++*rises;
      }
    log[s] = sqrt(total);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        a[y * n + x] = b[y * n + x] + 1 / (1 + total);
  }
  return worst;
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n), *log = doubles(steps);
  int rises = 5;
  printf(" %a", kernel(a, b, log, &rises, n, steps));
  printf(" %d", rises);
  SHOW(a, n * n);
  SHOW(log, steps);
}
