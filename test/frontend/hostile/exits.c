// Time loops that end long before their limit, or by ending the program.
// RUN: %same %s | FileCheck %s
// CHECK-DAG: tessera: byTime: host
// CHECK-DAG: tessera: driven: host
// CHECK-DAG: tessera: finish_[[#]]: host
#include "trials.h"

#include <limits.h>

static double relax(double *a, int n, double force) {
  double change = 0;
  for (int x = 1; x < n - 1; ++x) {
    double next = 0.25 * (a[x - 1] + a[x + 1]) + force;
    change += fabs(next - a[x]);
    a[x] = next;
  }
  return change;
}

STENCIL double byTime(double *a, int n, double end) {
  double time = 0;
  for (; time < end; time += 0.5)
    if (relax(a, n, 0) < 1e-3)
      break;
  return time;
}

STENCIL long driven(double *a, int n, long limit) {
  long step = 0;
  for (; step < limit; ++step)
    if (relax(a, n, exp(-(double)step)) < 1e-3)
      break;
  return step;
}

// The block that prints never returns, and needs a variable that lives only inside the loop.
static void finish(double *a, int n, int limit) {
#pragma tessera stencil
  for (int step = 0; step < limit; ++step) {
    double change = 0;
    for (int x = 1; x < n; ++x) {
      a[x] = 0.25 * (a[x - 1] + a[x]);
      change += a[x] - a[x - 1] / 3;
    }
    if (fabs(change) < 1e-3) {
      printf(" %d %a\n", step, change);
      exit(0);
    }
  }
}

static void trial(int n, int steps) {
  int isLast = n == 37 && steps == 7;
  double *a = doubles(n);
  printf(" %a", byTime(a, n, isLast ? INFINITY : steps));
  printf(" %ld", driven(a, n, isLast ? LONG_MAX : steps));
  SHOW(a, n);
  if (isLast)
    finish(a, n, INT_MAX);
}
