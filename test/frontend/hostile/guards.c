// Loads and divisions that are safe only under their guards. Every array ends at an unmapped page.
// RUN: %same %s | FileCheck %s
// CHECK-DAG: tessera: edges: host
// CHECK-DAG: tessera: divide: host
// CHECK-DAG: tessera: optional: host
// CHECK-DAG: tessera: forced: host
// CHECK-DAG: tessera: missing: host
#include "trials.h"

#include <limits.h>

STENCIL void edges(const double *a, const double *open, double *b, int n) {
  for (int x = 0; x < n; ++x)
    b[x] = (x + 1 < n ? a[x + 1] : 0) + (open[x] > 1.2 ? a[x + 1] : a[x]);
}

STENCIL void divide(const int *a, int *b, int n, int by) {
  for (int x = 1; x < n; ++x) {
    if (a[x] != 0 && (a[x] != -1 || a[x - 1] != INT_MIN))
      b[x] = a[x - 1] / a[x];
    if (by)
      b[x] ^= n % by;
    if (a[x] >= 0 && a[x] < 32)
      b[x] ^= (int)(1u << a[x]);
  }
}

STENCIL void optional(double *a, const double *extra, const double *weight, int n) {
  for (int x = 0; x < n; ++x) {
    if (extra)
      a[x] += extra[x];
    if (weight)
      a[x] *= *weight;
  }
}

STENCIL void forced(double *a, const double *force, int n, int steps, int forcedSteps) {
  for (int s = 0; s < steps; ++s)
    if (s < forcedSteps)
      for (int x = 1; x < n; ++x)
        a[x] += 0.3 * a[x - 1] + sin(force[s]);
}

STENCIL void missing(double **rows, double *b, int n) {
  for (int y = 0; y < n; ++y)
    if (rows[y])
      for (int x = 1; x < n; ++x)
        b[y * n + x] = rows[y][x] - rows[y][x - 1];
}

static void trial(int n, int steps) {
  double *a = doubles(n), *open = doubles(n), *b = doubles(n * n), *rows[40], weight = 0.75;
  if (n)
    open[n - 1] = 0;
  edges(a, open, b, n);
  optional(a, NULL, NULL, n);
  optional(a, open, &weight, n);
  forced(a, doubles(2), n, steps, 2);
  forced(a, NULL, n, steps, 0);
  forced(a, NULL, 0, steps, steps);
  for (int y = 0; y < n; ++y)
    rows[y] = y == 1 ? NULL : doubles(n);
  missing(rows, b, n);
  SHOW(a, n);
  SHOW(b, n * n);

  const int awkward[] = {7, 0, INT_MIN, -1, 31, 32, -5, 0, 0, 3, INT_MAX};
  int *from = (int *)guarded(n * sizeof(int)), *to = (int *)guarded(n * sizeof(int));
  for (int x = 0; x < n; ++x)
    from[x] = awkward[x % 11];
  divide(from, to, n, steps);
  SHOW(to, n);
}
