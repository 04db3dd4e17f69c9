// Marks on functions that have other attributes first.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -fplugin-arg-tessera-auto | FileCheck %s
// CHECK-DAG: tessera: first: host
// CHECK-DAG: tessera: second_[[#]]: host
#include "trials.h"

__attribute__((noinline, hot, nonnull)) static void first(double *a, int n);

STENCIL static void first(double *a, int n) {
  for (int x = 1; x < n; ++x)
    a[x] += 0.3 * a[x - 1];
}

__attribute__((noinline, hot, nonnull)) static void second(double *a, int n) {
#pragma tessera stencil
  for (int x = 1; x < n; ++x)
    a[x - 1] -= 0.3 * a[x];
}

static void trial(int n, int) {
  double *a = doubles(n);
  first(a, n);
  second(a, n);
  SHOW(a, n);
}
