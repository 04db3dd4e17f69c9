// `target` with no device, `lastprivate`, a reduction by hand, and a team from the caller.
// RUN: %same %s -fopenmp | FileCheck %s
// CHECK: took 'setsThreads' for host: a time loop
// CHECK: tessera: offloaded: host
// CHECK: tessera: setsThreads: host
// CHECK: tessera: lastValue: host
// CHECK: tessera: byHand: host
// CHECK: tessera: orphaned: host
#include "trials.h"

#include <omp.h>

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

STENCIL void setsThreads(double *a, double *b, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    omp_set_num_threads(n % 3 + 1);
#pragma omp parallel for
    SWEEP CELL;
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
  setsThreads(b, a, n, steps);
  printf(" %d", omp_get_max_threads());
  printf(" %a", lastValue(a, b, n));
  printf(" %a", byHand(b, a, n));
#pragma omp parallel num_threads(3)
  orphaned(a, b, n);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
