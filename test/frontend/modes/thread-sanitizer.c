// ThreadSanitizer finds no race in any schedule, nor between threads that call a kernel at once.
// As for any OpenMP program, it must be told to pass over OpenMP's own runtime.
// RUN: export TSAN_OPTIONS=ignore_noninstrumented_modules=1
// RUN: env TESSERA_SCHEDULE=show,eager OMP_NUM_THREADS=3 %same %s -O1 -march=native -fopenmp \
// RUN:   -fsanitize=thread | FileCheck %s
// CHECK-DAG: tessera: schedule: ring, {{.*}} 3 threads
// CHECK-DAG: tessera: schedule: diagonals, {{.*}} 3 threads
// CHECK-DAG: tessera: schedule: tiles, {{.*}} 3 threads
// CHECK-DAG: tessera: cube: host
// CHECK-DAG: tessera: seidel: host
// CHECK-DAG: tessera: converge: host
#include <math.h>
#include <pthread.h>
#include <stdio.h>

// A function that is not to be checked keeps its kernel.
#define STENCIL __attribute__((tessera_stencil, no_sanitize("thread")))

STENCIL void cube(float *a, float *b, long n, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (long z = 1; z < n - 1; ++z)
      for (long y = 1; y < n - 1; ++y)
        for (long x = 1; x < n - 1; ++x) {
          long at = (z * n + y) * n + x;
          b[at] = 0.3F * a[at - n * n] + 0.2F * a[at + n] + 0.4F * a[at - 1] + 0.1F * a[at + n * n];
        }
    float *held = a;
    a = b;
    b = held;
  }
}

STENCIL void seidel(float *a, long n, int steps) {
  for (int s = 0; s < steps; ++s)
    for (long y = 1; y < n - 1; ++y)
      for (long x = 1; x < n - 1; ++x)
        a[y * n + x] =
            0.3F * a[y * n + x - 1] + 0.4F * a[(y - 1) * n + x] + 0.3F * a[y * n + x + 1];
}

STENCIL void converge(float *a, float *b, long n, int limit) {
  float change = 1;
  for (int s = 0; s < limit && change > 1e-3F; ++s) {
    change = 0;
    for (long y = 1; y < n - 1; ++y)
      for (long x = 1; x < n - 1; ++x) {
        b[y * n + x] = 0.3F * a[y * n + x - 1] + 0.6F * a[(y + 1) * n + x];
        change = fmaxf(change, fabsf(b[y * n + x] - a[y * n + x]));
      }
    for (long y = 1; y < n - 1; ++y)
      for (long x = 1; x < n - 1; ++x)
        a[y * n + x] = b[y * n + x];
  }
}

enum { cells = 49 * 49 * 49, side = 343 };
static float grids[2][2][cells];

static void *work(void *argument) {
  float (*own)[cells] = argument;
  for (int at = 0; at < cells; ++at)
    own[0][at] = (float)(at * 31 % 97);
  cube(own[0], own[1], 49, 8);
  seidel(own[0], side, 8);
  converge(own[0], own[1], side, 30);
  return NULL;
}

int main(void) {
  pthread_t other;
  pthread_create(&other, NULL, work, grids[0]);
  work(grids[1]);
  pthread_join(other, NULL);
  double sum = 0;
  for (int at = 0; at < cells; ++at)
    sum += (at % 13) * grids[0][0][at] + (at % 7) * grids[1][1][at];
  printf("%a\n", sum);
}
