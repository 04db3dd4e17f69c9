// Time and memory follow the steps that run, however far away their limit is.
// RUN: ulimit -t 20; %same %s | FileCheck %s
// RUN: ulimit -t 20; %same %s -fplugin-arg-tessera-verify | FileCheck %s
// CHECK-DAG: tessera: relax: host
// CHECK-DAG: tessera: settle: host
// CHECK-DAG: tessera: report: host
#include "trials.h"

#include <errno.h>

#define SWEEP(weight)                                                                              \
  double most = 0;                                                                                 \
  for (int i = 1; i < n - 1; ++i) {                                                                \
    v[i] = u[i] + (weight) * (0.5 * (u[i - 1] + u[i + 1]) - u[i]);                                 \
    most = fmax(most, fabs(v[i] - u[i]));                                                          \
  }                                                                                                \
  double *old = u;                                                                                 \
  u = v, v = old;

// The weight needs a table, and sets `errno` from step 150 on.
STENCIL long relax(double *u, double *v, double *history, int n, long limit) {
  long t = 0;
  for (; t < limit; ++t) {
    SWEEP(0.8 + 0.1 * exp(-5.0 * t) - 0.3 * (t % 3 == 1))
    if (t < 1000 && n > 0)
      history[t] += u[n / 2];
    if (most < 1e-4)
      break;
  }
  return t;
}

// The steps must be counted, and the sweeps carry a value from each to the next.
STENCIL double settle(double *u, double *v, int n, double dt, double end) {
  double time = 0;
  for (double before = 1, total = 0; time < end && before > 1e-4; time += dt) {
    SWEEP(0.7 + 0.1 / (1 + total))
    before = most, total += most;
  }
  return time;
}

// The cells decide when to print, and the kernel starts again after that.
STENCIL void report(double *u, double *v, int n, long limit) {
  double next = 0.1;
  for (long t = 0; t < limit; ++t) {
    SWEEP(0.8 + 0.1 * sin(t))
    if (most < next)
      printf(" %ld", t), next /= 2;
    if (most < 1e-4)
      break;
  }
}

static void trial(int n, int steps) {
  // Some limits end the loop, at the end of a round or inside one.
  long limit = steps == 7 ? 1L << 40 : steps == 4 ? 128 : steps * 131;
  double *u = doubles(n), *v = doubles(n);
  memcpy(v, u, n * sizeof *u);
  static double history[1000];
  errno = 0;
  long count = relax(u, v, history, n, limit);
  printf(" %ld %d %a", count, errno, history[100]);
  SHOW(u, n);
  for (int i = 1; i < n - 1; ++i)
    u[i] = noise();
  printf(" %a", settle(u, v, n, 0.125, limit / 8.0));
  SHOW(u, n);
  for (int i = 1; i < n - 1; ++i)
    u[i] = noise();
  report(u, v, n, limit);
  SHOW(u, n);
  SHOW(v, n);
}
