// A false `if` clause starts no thread, wherever the mark is, and a true one still does.
// RUN: env OMP_NUM_THREADS=2 %same %s -fopenmp -- off | FileCheck %s
// RUN: env OMP_NUM_THREADS=2 TESSERA_SCHEDULE=eager %t.tessera on | grep -x '2 threads'
// CHECK-DAG: tessera: steps: host
// CHECK-DAG: tessera: sweep_{{[0-9]+}}: host
// CHECK-DAG: tessera: share: host
#include <stdio.h>
#include <string.h>

enum { n = 100000 };
static float grids[2][n];

#define SWEEP                                                                                      \
  for (int x = 1; x < n - 1; ++x)                                                                  \
  v[x] = u[x - 1] - u[x + 1] / 2 + 1

__attribute__((tessera_stencil)) static void steps(float *u, float *v, int count, int isOn) {
  for (int s = 0; s < count; ++s) {
#pragma omp parallel for if (isOn)
    SWEEP;
    float *held = u;
    u = v, v = held;
  }
}

static void sweep(const float *u, float *v, int isOn) {
#pragma tessera stencil
#pragma omp parallel for if (isOn)
  SWEEP;
}

__attribute__((tessera_stencil)) static void share(const float *u, float *v) {
#pragma omp for
  SWEEP;
}

int main(int argc, char **argv) {
  int isOn = strcmp(argv[1], "on") == 0, threads = 0;
  steps(grids[0], grids[1], 9, isOn);
  sweep(grids[1], grids[0], argc > 2);
#pragma omp parallel if (argc > 2)
  share(grids[0], grids[1]);

  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    sscanf(line, "Threads: %d", &threads);
  fclose(status);
  printf("%a\n%d threads\n", grids[1][5], threads);
}
