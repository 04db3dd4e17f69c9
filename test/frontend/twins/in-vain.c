// The summary names what ends the bands, and a loop that gains nothing goes back to its original.
// RUN: %tessera-cc -O2 %auto %s %S/Inputs/sweeps.c -o %t
// RUN: %cc -O2 %auto %s %S/Inputs/sweeps.c -w -o %t.plain && %t.plain > %t.want
// RUN: env TESSERA_SCHEDULE=always TESSERA_LOG=summary %t 2>%t.log | diff - %t.want
// RUN: FileCheck %s < %t.log
#include "sweeps.h"

#include <stdio.h>
#include <unistd.h>

int main(void) {
  int n = 1200;
  double *u = makeGrid(n * n, 1), *v = makeGrid(n * n, 2);
  for (int t = 0; t < 28; ++t) {
    // CHECK: loop in-vain.c:[[#@LINE-1]] 6 {{.*}} 1.0 steps in a band; 6 of 6 bands ended early
    // CHECK-SAME: by 'fsync' at in-vain.c:[[#@LINE+2]]
    relax(v, u, n, 0.3);
    fsync(-1);
    double *old = u;
    u = v, v = old;
  }
  printf("%lx\n", hashOf(u, 8L * n * n));
}
