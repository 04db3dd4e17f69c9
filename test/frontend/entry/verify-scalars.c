// `verify` compares what a kernel leaves in variables: sums, counts of steps, and pointers.
// RUN: %same %s -fplugin-arg-tessera-verify -fopenmp | FileCheck %s
// CHECK-DAG: tessera: peak: host
// CHECK-DAG: tessera: balance: host
// CHECK-DAG: tessera: count: host
// CHECK-DAG: tessera: choose: host

// Each kernel is made wrong by changing a weight in its own code alone.
// RUN: %tessera-cc -I%S/../Inputs -O0 -fplugin-arg-tessera-verify -S -emit-llvm -o %t.ll %s
// RUN: for name in peak count choose; do \
// RUN:   sed "/^define.*@$name.host/,/^}/s/3.750000e-01/-5.000000e-01/" %t.ll > %t.wrong.ll; \
// RUN:   %cc %t.wrong.ll -lm -o %t.wrong; \
// RUN:   not %t.wrong 2>&1 | FileCheck %s --check-prefix=${name^^}; done
// PEAK: tessera: peak: error: verify: {{.*}} differs: the original has 0.{{[0-9]+}}, the kernel
// COUNT: tessera: count: error: verify: 'steps' differs: the original has {{[0-9]+}}, the kernel
// CHOOSE: tessera: choose: error: verify: 'chosen' differs
#include "trials.h"

STENCIL double peak(const double *a, int n) {
  double most = 0;
  for (int i = 1; i < n; ++i)
    most = fmax(most, fabs(0.375 * a[i - 1] + a[i] - 2));
  return most;
}

// Regrouping changes all that is left of a sum whose terms cancel.
STENCIL void balance(const double *a, int n, double *total) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i)
    sum += a[i] / 3 - a[n - 1 - i] / 3;
  *total = sum;
}

STENCIL void count(const double *a, double *b, int n, int *steps) {
  int t = 0;
  for (double most = 0; t < 100 && most < 5; ++t) {
    most = 0;
    for (int i = 1; i < n; ++i)
      b[i] = a[i - 1];
    for (int i = 1; i < n; ++i)
      most = fmax(most, 0.375 * a[i] * t);
  }
  *steps = t;
}

STENCIL void choose(const double *a, int n, const double **chosen) {
  double sum = 0;
  for (int i = 1; i < n; ++i)
    sum += 0.375 * a[i];
  *chosen = sum > 0 ? a : a + 1;
}

static void trial(int n, int steps) {
  const double *a = doubles(n), *chosen = NULL;
  double total = 0;
  balance(a, n, &total);
  count(a, doubles(n), n, &steps);
  choose(a, n, &chosen);
  printf(" %a %d %d %d", peak(a, n), total < 1e-9, steps, chosen == a);
}
