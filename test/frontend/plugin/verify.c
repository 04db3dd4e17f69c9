// `verify` runs both versions. It passes a right kernel, and stops at the first cell that differs.
// RUN: %same %s -fplugin-arg-tessera-verify | FileCheck %s
// CHECK: tessera: kernel: host

// The kernel is made wrong by changing a weight in its vector code alone.
// RUN: %tessera-cc -I%S/../Inputs -O0 -fplugin-arg-tessera-verify -S -emit-llvm -o %t.ll %s
// RUN: sed '/ x double>/s/3.750000e-01/5.000000e-01/' %t.ll > %t.wrong.ll
// RUN: %cc %t.wrong.ll -o %t.wrong
// RUN: not %t.wrong 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: tessera: kernel: error: verify: 'b' differs at [1][1]: the original has {{[0-9.]+}}, the kernel {{[0-9.]+}}
#include "trials.h"

STENCIL void kernel(double *a, double *b, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y = 1; y < n - 1; ++y)
      for (int x = 1; x < n - 1; ++x)
        b[y * n + x] = 0.375 * a[y * n + x - 1] + 0.6 * a[(y + 1) * n + x];
    double *t = a;
    a = b;
    b = t;
    if (s % 3 == 1)
      printf(" %a", n ? a[n * n / 2] : 0);
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n);
  kernel(a, b, n, steps);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
