// A loop or a parallel region that is refused never hides a sweep inside it, marked or not.
// RUN: %same %s -fopenmp -fplugin-arg-tessera-auto | FileCheck %s --implicit-check-not=rows_
// RUN: %same %s -fopenmp -DMARKED --allow-original | FileCheck %s --implicit-check-not=rows_
// RUN: tessera scan %s -- -fopenmp -I%S/../Inputs | FileCheck %s --check-prefix=SCAN
#include "trials.h"

#ifndef MARKED
#undef STENCIL
#define STENCIL
#endif

typedef struct {
  int low[3], high[3], row, plane;
  double *in, *out;
} Patch;

STENCIL void patches(const Patch *list, int count) {
#pragma omp parallel for schedule(static, 1)
  for (int index = 0; index < count; ++index) {
    const Patch p = list[index];
    // CHECK-DAG: tessera: patches_[[#@LINE+1]]: host
    for (int z = p.low[2]; z < p.high[2]; ++z)
      for (int y = p.low[1]; y < p.high[1]; ++y)
        for (int x = p.low[0]; x < p.high[0]; ++x) {
          int at = x + y * p.row + z * p.plane;
          p.out[at] = p.in[at - 1] + 2 * p.in[at + p.row] - p.in[at - p.plane];
        }
  }
}

// Whether the steps come back to the same slots is an option, and the source is added atomically.
STENCIL void slots(double *u, int n, int steps, int keepsAll, const int *box) {
  for (int t = 0; t < steps; ++t) {
    int now = keepsAll ? t : t % 2, next = keepsAll ? t + 1 : 1 - now;
    // CHECK-DAG: tessera: slots_[[#@LINE+1]]: host
    for (int y = 1; y < n; ++y)
      for (int x = 1; x < n; ++x)
        u[(next * n + y) * n + x] = u[(now * n + y - 1) * n + x] - u[(now * n + y) * n + x - 1];
    for (int x = box[0]; x < box[1]; ++x) {
#pragma omp atomic
      u[next * n * n + x] += 0.5;
    }
  }
}

#define TERM(d) w[p + q] * u[(y + d) * n + x + p] * u[(y + q) * n + x + d]
#define TERMS(d) TERM(d) + TERM(d + 1) + TERM(d + 2) + TERM(d + 3) + TERM(d + 4) + TERM(d + 5)

STENCIL void closure(const double *u, double *v, const double *w, int n) {
#pragma omp parallel
  {
    // CHECK-DAG: tessera: closure{{(_[0-9]+)?}}: host
    // SCAN-DAG: inner-sweeps.c:[[#@LINE+1]]{{.*}}closure
#pragma omp for
    for (int y = 1; y < n; ++y)
      for (int x = 1; x < n; ++x)
        v[y * n + x] = u[(y - 1) * n + x] - u[y * n + x - 1];
    // SCAN-DAG: too-large
#pragma omp for
    for (int y = 0; y < n - 24; ++y)
      for (int x = 0; x < n - 24; ++x) {
        double sum = 0;
        for (int p = 0; p < 24; ++p)
          for (int q = 0; q < 24; ++q)
            sum += TERMS(0) + TERMS(6) + TERMS(12) + TERMS(18);
        v[y * n + x] += sum;
      }
  }
}

// The rows of a refused sweep are not worth a kernel each.
STENCIL void rows(const double *u, double *v, int n) {
  for (int y = 1; y < n; ++y)
    for (int x = 1; x < y; ++x)
      v[y * n + x] += u[y * n + x - 1] - u[y * n + x];
  // Nor are its narrow strips.
  for (int left = 1; left < n; left += 5)
    for (int y = 1; y < left; ++y)
      for (int x = left; x < (left + 5 < n ? left + 5 : n); ++x)
        v[y * n + x] += u[(y - 1) * n + x] - u[y * n + x];
}

static void trial(int n, int steps) {
  long cube = (long)n * n * n, square = (long)n * n;
  Patch list[2];
  for (int index = 0; index < 2; ++index)
    list[index] = (Patch){{1, 0, 1}, {n, n - 1 - index, n}, n, n * n, doubles(cube), doubles(cube)};
  patches(list, 2);
  SHOW(list[0].out, cube);
  SHOW(list[1].out, cube);

  double *u = doubles(2 * square), *v = doubles(square);
  const int box[] = {0, n / 2};
  slots(u, n, steps, 0, box);
  closure(u, v, doubles(64), n);
  rows(u, v, n);
  SHOW(u, 2 * square);
  SHOW(v, square);
}
