// Partial sums that pass through a scratch row, as in multigrid.
// RUN: %same %s -march=native -fopenmp --allow-original | FileCheck %s \
// RUN:   --implicit-check-not='residual: original' --implicit-check-not='coarsen: original'
#include "trials.h"

// CHECK-DAG: took 'residual' for host: 1 3-D sweep, writing 'out'; {{.*}} lanes
// CHECK-DAG: tessera: residual: host
STENCIL void residual(int n, double (*out)[n][n], double (*in)[n][n]) {
  double faces[64], edges[64];
#pragma omp parallel for private(faces, edges)
  for (int z = 1; z < n - 1; ++z)
    for (int y = 1; y < n - 1; ++y) {
      for (int x = 0; x < n; ++x) {
        faces[x] = in[z][y - 1][x] + 0.3 * in[z + 1][y][x];
        edges[x] = in[z - 1][y + 1][x] - in[z + 1][y - 1][x] * faces[x];
      }
      for (int x = 1; x < n - 1; ++x)
        out[z][y][x] -= 0.1 * (edges[x] + faces[x - 1] - faces[x + 1]);
    }
}

// CHECK-DAG: tessera: coarsen_{{[0-9]+}}: host
static void coarsen(double *out, const double *in, int n) {
  double pairs[64];
  int half = n / 2;
#pragma tessera stencil
  for (int y = 0; y < half; ++y) {
    for (int x = 0; x < half; ++x)
      pairs[2 * x + 1] = in[2 * y * n + 2 * x] - in[(2 * y + 1) * n + 2 * x];
    for (int x = 1; x < half; ++x)
      out[y * half + x] += pairs[2 * x - 1] + 0.3 * pairs[2 * x + 1];
  }
}

// CHECK-DAG: tessera: partlyFilled_{{[0-9]+}}: original (a scratch row is read where it was not filled
static void partlyFilled(double *out, const double *in, int n) {
  double sums[64] = {5};
#pragma tessera stencil
  for (int y = 1; y < n; ++y) {
    for (int x = 1; x < n; ++x)
      sums[x] = in[y * n + x] + in[(y - 1) * n + x];
    for (int x = 1; x < n; ++x)
      out[y * n + x] += sums[x - 1];
  }
}

// The row is wanted afterwards, so it stays.
static double keptRow(double *out, const double *in, int n) {
  double sums[64] = {0};
#pragma tessera stencil
  for (int y = 1; y < n; ++y) {
    for (int x = 0; x < n; ++x)
      sums[x] = in[y * n + x] + in[(y - 1) * n + x];
    for (int x = 1; x < n; ++x)
      out[y * n + x] += sums[x - 1];
  }
  return sums[1];
}

static void trial(int n, int steps) {
  long cube = (long)n * n * n;
  double *in = doubles(cube), *out = doubles(cube);
  residual(n, (void *)out, (void *)in);
  coarsen(out, in, n);
  partlyFilled(out, in, n);
  printf(" %a", keptRow(out, in, n));
  SHOW(out, cube);
}
