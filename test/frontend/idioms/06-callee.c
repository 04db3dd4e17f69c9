// The sweep is two calls down, behind a function pointer.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 2 2-D sweeps
// CHECK: tessera: kernel: host
#include "trials.h"

typedef void Advance(double *, const double *, int);

static void row(double *to, const double *from, int n, double weight) {
  for (int x = 1; x < n - 1; ++x)
    to[x] = weight * (from[x - n] + from[x + 1]);
}

__attribute__((noinline)) void gentle(double *fresh, const double *stale, int n) {
  for (int y = 1; y < n; ++y)
    row(fresh + y * n, stale + y * n, n, 0.4);
}

void harsh(double *fresh, const double *stale, int n) {
  for (int y = 0; y < n - 1; ++y)
    for (int x = 0; x < n; ++x)
      fresh[y * n + x] = stale[y * n + x] - stale[(y + 1) * n + x];
}

STENCIL void kernel(Advance *advance, double *fresh, double *stale, int n, int steps) {
  for (int s = 0; s < steps; s++) {
    advance(fresh, stale, n);
    double *t = fresh;
    fresh = stale;
    stale = t;
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n);
  kernel(gentle, a, b, n, steps);
  kernel(harsh, a, b, n, steps);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
