// Output every few steps sees the current grid, whether its guard is in the loop or in the callee.
// A call on every step stays between the sweeps.
// RUN: %same %s | FileCheck %s
// CHECK: took 'periodic' for host: a time loop of 1 1-D sweep
// CHECK: time tiles end on the steps that make this call
// CHECK: tessera: periodic: host
#include "trials.h"

static int ticks;

__attribute__((noinline)) static void save(const double *grid, int n, int step) {
  if (step % 3 != 0)
    return;
  printf(" [%d]", step);
  SHOW(grid, n);
}

static void sweep(const double *a, double *b, int n) {
  for (int x = 1; x < n - 1; ++x)
    b[x] = 0.3 * a[x - 1] + 0.6 * a[x + 1];
}

STENCIL void periodic(double *a, double *b, int n, int steps) {
  for (int s = 1; s <= steps; s++) {
    if (s == 2)
      printf(" second");
    sweep(a, b, n);
    save(b, n, s);
    double *t = a;
    a = b;
    b = t;
    ++ticks;
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n), *b = doubles(n);
  periodic(a, b, n, steps);
  printf(" %d", ticks);
  SHOW(a, n);
  SHOW(b, n);
}
