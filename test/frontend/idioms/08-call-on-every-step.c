// An opaque call on every step stays in its place, and the sweeps around it are still taken.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: 1 2-D sweep
// CHECK: took 'kernel_[[#LINE:]]' for host: 1 2-D sweep
// CHECK: the sweeps are taken one step at a time{{.*}}'printf'
// CHECK: tessera: kernel: host
// CHECK: tessera: kernel_[[#LINE]]: host
#include "trials.h"

static void step(double *a, double *b, int n) {
  for (int y = 1; y < n; ++y)
    for (int x = 1; x < n; ++x)
      b[y * n + x] = 0.3 * a[y * n + x - 1] + 0.6 * a[(y - 1) * n + x];
  printf(" %a", n ? b[n * n - 1] : 0);
  for (int y = 0; y < n - 1; ++y)
    for (int x = 0; x < n; ++x)
      a[y * n + x] = b[(y + 1) * n + x];
}

STENCIL void kernel(double *a, double *b, int n, int steps) {
  for (int s = 0; s < steps; s++)
    step(a, b, n);
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n);
  kernel(a, b, n, steps);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
