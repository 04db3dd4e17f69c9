// The usual forms of OpenMP, with and without -fopenmp.
// RUN: %same %s -fopenmp | FileCheck %s
// RUN: %same %s -fopenmp -O0 | FileCheck %s
// RUN: %same %s -w | FileCheck %s
// CHECK: tessera: region: host
// CHECK: tessera: clauses: host
// CHECK: tessera: marked_[[#]]: host
#include "trials.h"

static void sweep(const float *a, float *b, int n) {
#pragma omp for schedule(static, 3)
  for (int y = 1; y < n - 1; ++y)
#pragma omp simd
    for (int x = 1; x < n - 1; ++x)
      b[y * n + x] = 0.3f * a[y * n + x - 1] + 0.6f * a[(y + 1) * n + x];
}

STENCIL void region(float *a, float *b, int n, int steps) {
#pragma omp parallel num_threads(3)
  for (int s = 0; s < steps; s++) {
    sweep(a, b, n);
#pragma omp single
    {
      float *t = a;
      a = b;
      b = t;
    }
  }
}

STENCIL int clauses(float *a, float *b, int n, int steps) {
  int i, j, k, count = 0;
  for (int s = 0; s < steps; s++) {
#pragma omp parallel for collapse(3) schedule(dynamic) firstprivate(n)
    for (i = 1; i < n; ++i)
      for (j = 0; j < n - 1; ++j)
        for (k = 1; k < n - 1; ++k)
          b[(i * n + j) * n + k] =
              0.5f * (a[((i - 1) * n + j) * n + k + 1] + a[(i * n + j + 1) * n + k]);
#pragma omp parallel for private(j, k) schedule(guided) reduction(+ : count) if (n > 4)
    for (i = 0; i < n; ++i)
      for (j = 0; j < n; ++j)
        for (k = 0; k < n; ++k) {
          a[(i * n + j) * n + k] = b[(i * n + j) * n + k];
          count += a[(i * n + j) * n + k] > 1.5f;
        }
  }
  return count;
}

void marked(float *a, float *b, int n, int steps) {
#pragma omp parallel
  {
#pragma tessera stencil
    for (int s = 0; s < steps; s++) {
      sweep(a, b, n);
      sweep(b, a, n);
    }
  }
}

static void trial(int n, int steps) {
  float *a = floats(n * n * n), *b = floats(n * n * n);
  region(a, b, n, steps);
  printf(" %d", clauses(a, b, n, steps));
  marked(a, b, n, steps);
  SHOW(a, n * n * n);
  SHOW(b, n * n * n);
}
