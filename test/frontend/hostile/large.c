// Long chains of operations, just inside the limit and past it, and a switch with many cases.
// RUN: %same %s -O1 --allow-original | FileCheck %s
// CHECK-DAG: tessera: chain: host
// CHECK-DAG: tessera: materials: host
#include "trials.h"

#define TEN(...)                                                                                   \
  __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__  \
      __VA_ARGS__ __VA_ARGS__

STENCIL void chain(unsigned *a, int n) {
  for (int x = 1; x < n; ++x) {
    unsigned v = a[x - 1] + x;
    TEN(TEN(TEN(v = v * 3 + 1;)))
    a[x] = v;
  }
}

STENCIL void tooLong(double *a, int n) {
  for (int x = 1; x < n; ++x) {
    double v = a[x - 1];
    // CHECK-DAG: large.c:[[#@LINE+1]]:{{.*}} more than 2500 operations {{.*}} [too-large]
    TEN(TEN(TEN(v = (v + 1) / 3 - 2;)))
    a[x] = v;
  }
}

#define CASE(k)                                                                                    \
  case k:                                                                                          \
    a[x] += (k) * b[x - 1];                                                                        \
    break;
#define FOUR(each, k) each(4 * (k)) each(4 * (k) + 1) each(4 * (k) + 2) each(4 * (k) + 3)
#define CASES_4(k) CASE(4 * (k)) CASE(4 * (k) + 1) CASE(4 * (k) + 2) CASE(4 * (k) + 3)
#define CASES_16(k) FOUR(CASES_4, k)

STENCIL void materials(double *a, const double *b, int n) {
  for (int x = 1; x < n; ++x)
    switch ((int)(b[x] * 128) - 128) {
      CASES_16(0) CASES_16(1) CASES_16(2) CASES_16(3) CASES_16(4) CASES_16(5) default : a[x] = 0;
    }
}

static void trial(int n, int steps) {
  double *a = doubles(n), *b = doubles(n);
  unsigned cells[40] = {steps};
  chain(cells, n);
  materials(a, b, n);
  tooLong(b, n);
  SHOW(cells, n);
  SHOW(a, n);
  SHOW(b, n);
}
