// NaN, infinities, signed zeros and denormals, and operations with more than one way to go wrong.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -O3 -march=native | FileCheck %s
// RUN: %same %s -O0 | FileCheck %s
// CHECK-DAG: tessera: identities: host
// CHECK-DAG: tessera: extremes: host
// CHECK-DAG: tessera: classes: host
// CHECK-DAG: tessera: bits: host
// CHECK-DAG: tessera: constants: host
#include "trials.h"

STENCIL void identities(const double *a, double *b, int n) {
  for (int x = 1; x < n; ++x) {
    double p = a[x - 1], q = a[x];
    b[x] = p < q ? p + 0.0 : !(p >= q) ? 0.0 * q : p == q ? -(p - q) : 0.5 * p + (0.0 - q);
  }
}

STENCIL double extremes(const double *a, double *least, int n) {
  double most = -1;
  for (int x = 1; x < n; ++x) {
    most = most > a[x] * a[x - 1] ? most : a[x] * a[x - 1];
    if (a[x] < *least)
      *least = a[x];
  }
  return most;
}

STENCIL void classes(const double *a, int *b, int n) {
  for (int x = 1; x < n; ++x)
    b[x] = !!isnan(a[x]) + 2 * !!isfinite(a[x - 1]) + 4 * !!signbit(a[x]) + 8 * !!isnormal(a[x]) +
           (fabs(a[x]) < 1e6 ? 16 * (int)lround(a[x]) : 0);
}

STENCIL void bits(int *b, int n) {
  for (int x = 1; x < n; ++x)
    b[x - 1] = (b[x] ? __builtin_clz(b[x]) : 32) + __builtin_popcount(b[x - 1]) + abs(b[x]);
}

// Without FMA hardware this is zero, unless the compiler folds it.
STENCIL void constants(double *b, int n) {
  double tenth = 0.1, ten = 10, one = 1;
  for (int x = 0; x < n; ++x)
    b[x] *= tenth * ten - one;
}

static void trial(int n, int steps) {
  const double special[] = {0.0, -0.0, NAN, INFINITY, -INFINITY, 5e-324, -1e-310, 1e308, 2.5};
  int size = n * n, *kinds = (int *)guarded(size * sizeof(int));
  double *a = doubles(size), *b = doubles(size), *c = doubles(size), least = 1;
  for (int x = 0; x < size; ++x)
    a[x] = special[(int)(noise() * 1000) % (2 + steps)];
  identities(a, b, size);
  double most = extremes(a, &least, size);
  classes(a, kinds, size);
  SHOW(kinds, size);
  bits(kinds, size);
  constants(c, size);
  // The sign and payload of a NaN are outside the promise.
  for (int x = 0; x < size; ++x)
    b[x] = isnan(b[x]) ? NAN : b[x];
  printf(" %a %a", isnan(most) ? NAN : most, least);
  SHOW(b, size);
  SHOW(c, size);
  SHOW(kinds, size);
}
