// A twin that barely gains is timed against its original, unless the two may round differently.
// RUN: %tessera-cc -O2 %auto %s %S/Inputs/sweeps.c -o %t
// RUN: %cc -O2 -I%S/Inputs %s %S/Inputs/sweeps.c -o %t.plain && %t.plain > %t.want
// RUN: env TESSERA_SCHEDULE=show %t 2>%t.log | diff - %t.want
// RUN: grep -v schedule: %t.log | FileCheck %s
// RUN: %tessera-cc -O2 -ffast-math %auto %s %S/Inputs/sweeps.c -o %t.fast
// RUN: env TESSERA_SCHEDULE=show %t.fast 2>&1 | grep 'queue: 2 stages' | count 19

// CHECK: step 16
// CHECK-NEXT: queue: 2 stages
// CHECK-NEXT: step 17
// CHECK-NEXT: step 18
// CHECK-NEXT: step 19
#include "sweeps.h"

#include <stdio.h>
#include <unistd.h>

int n = 1200, steps = 20;

int main(void) {
  double *u = makeGrid(n * n, 1), *v = makeGrid(n * n, 2);
  for (int t = 0; t < steps; ++t) {
    fprintf(stderr, "step %d\n", t);
    relax(v, u, n, 0.3 + 0.001 * t);
    relax(u, v, n, 0.4);
    fsync(-1);
  }
  printf("%lx\n", hashOf(u, 8L * n * n));
}
