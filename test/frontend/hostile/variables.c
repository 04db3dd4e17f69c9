// What LLVM knows of a variable besides its value: when it is alive, unset, or a constant.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -Og -g | FileCheck %s
// CHECK-DAG: took 'counts' for host: a time loop
// CHECK-DAG: tessera: counts: host
#include "trials.h"

#define SWEEP(from, to)                                                                            \
  for (int x = 1; x < n; ++x)                                                                      \
  to[x] = 0.3 * from[x - 1] + 0.6 * from[x]

static void restarts(double *a, double *b, int n, int steps, const void *saved) {
  int s = 0;
  memcpy(&s, saved, sizeof s);
  // CHECK-DAG: tessera: restarts_[[#@LINE+2]]: host
#pragma tessera stencil
  for (; s < steps; ++s) {
    SWEEP(a, b);
    SWEEP(b, a);
  }
}

// The kernel leaves for the output after the place where the arrays' lives begin.
static void reports(double *a, double *b, int n, int steps) {
  // CHECK-DAG: tessera: reports_[[#@LINE+2]]: host
#pragma tessera stencil
  for (int s = 0; s < steps; ++s) {
    SWEEP(a, b);
    double smooth[40];
    SWEEP(b, smooth);
    SWEEP(b, a);
    char label[16];
    if (s % 3 == 2) {
      snprintf(label, sizeof label, "%d", s);
      printf(" %s", label);
      showBytes(smooth + 1, n > 1 ? sizeof *smooth : 0);
    }
  }
}

STENCIL __attribute__((always_inline)) static inline void counts(double *a, double *b, int n,
                                                                 int steps, int *count) {
  for (int s = 0; s < steps; ++s) {
    int huge = 0;
    for (int x = 1; x < n; ++x)
      huge += (b[x] += a[x - 1]) > 1e9;
    *count = huge;
  }
}

// The result is zero, and goes to memory that LLVM knows to be unset, but that is not zero.
static int countIntoFreshMemory(double *a, double *b, int n, int steps) {
  volatile int *used = malloc(400);
  used[20] = 77;
  free((void *)used);
  int *fresh = malloc(400);
  counts(a, b, n, steps, fresh + 20);
  int count = steps ? fresh[20] : 0;
  free(fresh);
  return count;
}

// The plain build multiplies, which rounds about one square in a thousand otherwise than `pow`.
static void squares(const double *a, double *b, int n) {
  double power = 2;
  // CHECK-DAG: tessera: squares_[[#@LINE+2]]: host
#pragma tessera stencil
  for (int x = 1; x < n; ++x)
    b[x] = pow(a[x - 1] / a[x], power);
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n);
  const int saved = 3;
  restarts(a, b, n, steps, &saved);
  reports(a, b, n, steps);
  printf(" %d", countIntoFreshMemory(a, b, n, steps));
  SHOW(b, n * n);
  squares(a, b, n * n);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
