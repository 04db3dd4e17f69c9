// The cells decide whether the next row is read, and after the last row the table ends.
// RUN: %same %s --allow-original | FileCheck %s --implicit-check-not=warning
// CHECK-DAG: tessera: flow: host
// CHECK-DAG: tessera: flow: original (a table of 'a' may be read past its end)
#include "trials.h"

STENCIL void flow(double **a, double *b, int rows, int n) {
  for (int y = 0; y < rows; ++y)
    for (int x = 0; x < n; ++x)
      if (b[y * n + x] > 1.5)
        b[y * n + x] = a[y + 1][x] - a[y][x];
}

static void trial(int n, int steps) {
  double **a = (double **)guarded(n * sizeof(double *)), *b = doubles(n * n);
  for (int y = 0; y < n; ++y)
    a[y] = doubles(n), b[(n - 1) * n + y] = 0;
  flow(a, b, n - steps % 2, n);
  SHOW(b, n * n);
}
