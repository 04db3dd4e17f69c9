// `target` with no device, `lastprivate`, a reduction by hand, and a team from the caller.
// RUN: %same %s -fopenmp | FileCheck %s
// CHECK: tessera: offloaded: host
// CHECK: tessera: lastValue: host
// CHECK: tessera: byHand: host
// CHECK: tessera: orphaned: host
#include "trials.h"

#define SWEEP                                                                                      \
  for (int y = 1; y < n; ++y)                                                                      \
    for (int x = 1; x < n; ++x)
#define CELL (b[y * n + x] = 0.3 * a[y * n + x - 1] + 0.6 * a[(y - 1) * n + x])

STENCIL void offloaded(double *a, double *b, int n, int steps) {
#pragma omp target data map(a[0 : n * n], b[0 : n * n])
  for (int s = 0; s < steps; ++s) {
#pragma omp target teams distribute parallel for collapse(2)
    SWEEP CELL;
    double *t = a;
    a = b;
    b = t;
  }
}

STENCIL double lastValue(double *a, double *b, int n) {
  double last = -1;
#pragma omp parallel for lastprivate(last) schedule(static, 2)
  SWEEP last = CELL;
  return last;
}

STENCIL double byHand(double *a, double *b, int n) {
  double largest = 0;
#pragma omp parallel
  {
    double own = 0;
#pragma omp for nowait
    SWEEP own = fmax(own, CELL);
#pragma omp critical
    largest = fmax(largest, own);
  }
  return largest;
}

STENCIL void orphaned(double *a, double *b, int n) {
#pragma omp for
  SWEEP CELL;
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n);
  offloaded(a, b, n, steps);
  printf(" %a", lastValue(a, b, n));
  printf(" %a", byHand(b, a, n));
#pragma omp parallel num_threads(3)
  orphaned(a, b, n);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
