// Loops that end by convergence, at the top, at the bottom or by `break`, and by simulated time.
// RUN: %same %s | FileCheck %s
// CHECK: tessera: atBottom: host
// CHECK: tessera: byBreak: host
// CHECK: tessera: byClock: host
#include "trials.h"

static double relax(double *b, const double *a, int n) {
  double change = 0;
  for (int x = 1; x < n - 1; x++) {
    b[x] = 0.3 * a[x - 1] + 0.4 * a[x] + 0.3 * a[x + 1];
    change = fmax(change, fabs(b[x] - a[x]));
  }
  return change;
}

STENCIL int atBottom(double *a, double *b, int n, int limit, double *last) {
  int rounds = 0;
  do {
    *last = relax(b, a, n);
    double *t = a;
    a = b;
    b = t;
  } while (*last > 0.05 && ++rounds < limit);
  return rounds;
}

STENCIL double byBreak(double *a, double *b, int n, int limit) {
  double total = 0;
  for (int s = 0; s < limit; ++s) {
    double change = relax(b, a, n);
    if (change < 0.02)
      return -total - s;
    total += change + relax(a, b, n);
  }
  return total;
}

STENCIL double byClock(double *a, double *b, int n, double end) {
  double clock = 0, dt = 0.3;
  while (clock < end) {
    if (clock + dt > end)
      dt = end - clock;
    for (int x = 1; x < n; x++)
      b[x] += dt * (a[x] - a[x - 1]) + clock;
    clock += dt;
  }
  return dt;
}

static void trial(int n, int steps) {
  double *a = doubles(n), *b = doubles(n), last = -1;
  printf(" %d", atBottom(a, b, n, 3 * steps, &last));
  printf(" %a %a", last, byBreak(a, b, n, 5 * steps));
  printf(" %a", byClock(a, b, n, steps * 0.7));
  SHOW(a, n);
  SHOW(b, n);
}
