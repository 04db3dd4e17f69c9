// A function of the program's own is not harmless, whatever its name.
// RUN: %cc -O2 -DELSEWHERE -I%S/Inputs -c %s -o %t.o
// RUN: %queued %s %auto %S/Inputs/sweeps.c %t.o | FileCheck %s
// CHECK: queue: 1 stages
#include "sweeps.h"

#include <stdio.h>

long times(double *grid);

#ifdef ELSEWHERE
long times(double *grid) { return (long)(1e9 * (grid[450] *= 1.5)); }
#else
int steps = 5;

int main(void) {
  double *u = makeGrid(31 * 31, 1), *v = makeGrid(31 * 31, 2);
  for (int t = 0; t < steps; ++t) {
    relax(t % 2 ? u : v, t % 2 ? v : u, 31, 0.3);
    printf("%ld\n", times(t % 2 ? u : v));
  }
}
#endif
