// Without `restrict`, arrays are checked on entry. Where they do overlap, the original runs.
// RUN: %same %s --allow-original | FileCheck %s
// CHECK: took 'blend' for host: 1 1-D sweep, writing 'out'
// CHECK: tessera: blend: host
// CHECK: tessera: blend: original ('base' overlaps 'out')
#include "trials.h"

STENCIL void blend(double *out, const double *base, const double *rate, int n) {
  for (int x = 1; x < n; ++x)
    out[x] = base[x] + 0.25 * rate[x - 1];
}

static void trial(int n, int steps) {
  double *work = doubles(n), *now = doubles(n), *rate = doubles(n);
  for (int s = 0; s < steps; ++s) {
    blend(work, now, rate, n);
    blend(work, now, now, n);
    blend(now, now, rate, n);
  }
  SHOW(work, n);
  SHOW(now, n);
}
