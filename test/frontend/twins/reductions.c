// A sweep with a result ends its band, and shares its tiles. A sum keeps its order.
// RUN: %queued %s %auto %S/Inputs/sweeps.c -O3 -march=native | FileCheck %s
// RUN: env TESSERA_SCHEDULE=eager,wave=3,width=7 %t.tessera > %t.got && %t.plain | diff - %t.got
// RUN: env OMP_NUM_THREADS=3 %queued %s %auto %S/Inputs/sweeps.c -fopenmp \
// RUN:   | FileCheck %s --check-prefix=THREADS
#include "sweeps.h"

#include <math.h>
#include <stdio.h>

int n = 45, steps = 9;

int main(void) {
  double *u = makeGrid(n * n, 1), *v = makeGrid(n * n, 2);
  // CHECK: queue: 3 stages
  // THREADS: queue: 3 stages
  for (int t = 0; t < steps; ++t) {
    relax(v, u, n, 0.3);
    relax(u, v, n, 0.4);
    double steepest = 0;
    for (int i = 1; i < n; ++i)
      for (int j = 1; j < n; ++j)
        steepest = fmax(steepest, v[i * n + j] = fabs(u[i * n + j] - u[(i - 1) * n + j - 1]));
    printf("%a\n", steepest);
  }
  // CHECK: queue: 2 stages
  // THREADS: queue: 1 stages
  for (int t = 0; t < steps; ++t) {
    relax(v, u, n, 0.3);
    double sum = t;
    for (int i = 1; i < n; ++i)
      for (int j = 1; j < n; ++j)
        sum += u[i * n + j] = 0.7 * v[i * n + j] + 0.2 * v[(i - 1) * n + j];
    printf("%a\n", sum);
  }
  printf("%lx %lx\n", hashOf(u, 8L * n * n), hashOf(v, 8L * n * n));
}
