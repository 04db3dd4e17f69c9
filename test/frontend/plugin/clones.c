// A mark goes with `target_clones`, in either order, on a declaration, and under `auto`.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -fplugin-arg-tessera-auto | FileCheck %s
// CHECK-DAG: tessera: before: host
// CHECK-DAG: tessera: after: host
// CHECK-DAG: tessera: declared: host
#include "trials.h"

#ifdef __x86_64__
#define CLONES __attribute__((target_clones("avx2", "default")))
#else
#define CLONES __attribute__((target_clones("sve", "default")))
#endif

static double *a, *b;
static int size;

#define SWEEP                                                                                      \
  for (int x = 1; x < size; ++x)                                                                   \
  b[x] += a[x - 1] - a[x]

STENCIL void declared(void);
STENCIL CLONES void before(void) { SWEEP; }
CLONES STENCIL void after(void) { SWEEP; }
CLONES void declared(void) { SWEEP; }

static void trial(int n, int steps) {
  a = doubles(n), b = doubles(n), size = n;
  before();
  after();
  declared();
  SHOW(b, n);
}
