// A marked loop in the middle of a function leaves its pointers and counter as the source does.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -O0 -g | FileCheck %s
// CHECK: took 'trial_[[#LINE:]]' for host: a time loop of 1 1-D sweep, writing 'a', 'b'
// CHECK: tessera: trial_[[#LINE]]: host
#include "trials.h"

static void trial(int n, int steps) {
  double *a = doubles(n), *b = doubles(n), *first = a;
  int s = -3;
#pragma tessera stencil
  for (s = 0; s < steps; s++) {
    for (int x = 1; x < n - 1; x++)
      b[x] = 0.3 * a[x - 1] + 0.6 * a[x + 1];
    double *t = a;
    a = b;
    b = t;
  }
  printf(" %d %d", s, a == first);
  SHOW(a, n);
  SHOW(b, n);
}
