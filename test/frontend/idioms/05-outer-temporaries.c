// Counters and temporaries declared outside keep their last values, and a stale one carries over.
// RUN: %same %s | FileCheck %s
// CHECK: took 'trial_[[#LINE:]]' for host: a time loop of 2 2-D sweeps
// CHECK: tessera: trial_[[#LINE]]: host
#include "trials.h"

static int column = -1;

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n), *edge = doubles(4), gain = 0.5, scratch;
  int s, row = -2;
#pragma tessera stencil
  for (s = 0; s < steps; s++) {
    for (row = 1; row < n - 1; row++)
      for (column = 1; column < n - 1; column++) {
        if (column < 4)
          gain = edge[column];
        b[row * n + column] = a[row * n + column - 1] * gain;
      }
    for (row = 1; row < n; row++)
      for (column = 2; column < n; column++) {
        scratch = b[(row - 1) * n + column];
        a[row * n + column] = scratch / 3;
      }
  }
  printf(" %d %d %a", row, column, gain);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
