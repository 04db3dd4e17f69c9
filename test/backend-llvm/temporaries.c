// Fused sweeps and recomputed temporaries leave every array as the source does.

// RUN: %same %s -march=native -fopenmp | FileCheck %s
// CHECK-DAG: tessera: staggered: host
// CHECK-DAG: tessera: periodic: host

// Three steps run in one loop, and seven in two.
// RUN: env TESSERA_SCHEDULE=show,always %t.tessera 2>&1 >/dev/null | FileCheck %s --check-prefix=LOOPS
// LOOPS:         3 steps
// LOOPS-COUNT-2: tessera: schedule:
// LOOPS-NEXT:    7 steps
// LOOPS-COUNT-4: tessera: schedule:

#include <stdio.h>
#include <stdlib.h>

#define STENCIL __attribute__((tessera_stencil))
#define BOX(top, bottom, left, right)                                                              \
  for (long y = (top); y < (bottom); ++y)                                                          \
    for (long x = (left), c = y * w + x; x < (right); ++x, ++c)

// The second sweep also reads cells of `flux` that nothing writes.
STENCIL void staggered(double *u, double *next, double *flux, double *spin, long h, long w,
                       int steps) {
  for (int t = 0; t < steps; ++t) {
    BOX(1, h - 1, 2, w - 1) flux[c] = (u[c] - u[c - 1]) * (0.1 + 1e-4 * x) + 1e-3 * t;
    BOX(1, h, 1, w - 2) spin[c] = u[c - w] / (u[c] + u[c + 1] + y);
    BOX(1, h - 1, 1, w - 1) next[c] = u[c] + flux[c + 1] - flux[c] + spin[c + w] - spin[c - 1];
    BOX(1, h - 1, 1, w - 1) u[c] = 0.5 * (u[c] + next[c]);
  }
}

// A wall overwrites a column of `flux`, and its ghost rows are copies.
STENCIL void periodic(double *u, double *next, double *flux, double *mean, long h, long w,
                      int steps) {
  for (int t = 0; t < steps; ++t) {
    BOX(1, h - 1, 1, w - 1) flux[c] = u[c + 1] * u[c - w];
    for (long y = 1; y < h - 1; ++y)
      flux[y * w + 2] = 1.5;
    for (long x = 1; x < w - 1; ++x)
      flux[x] = flux[(h - 2) * w + x], flux[(h - 1) * w + x] = flux[w + x];
    BOX(1, h - 1, 1, w - 1) next[c] = u[c] + 0.01 * (flux[c + w] - flux[c - w - 1]);
    BOX(1, h - 1, 1, w - 1) mean[c] += next[c];
    double *spare = u;
    u = next, next = spare;
  }
}

static void trial(long h, long w, int steps) {
  fprintf(stderr, "%d steps\n", steps);
  double *cells = malloc(4 * h * w * sizeof(double)), *second = cells + 2 * h * w;
  for (long c = 0; c < 4 * h * w; ++c)
    cells[c] = 1 + c * c % 101 / 128.0;
  for (int kernel = 0; kernel < 2; ++kernel) {
    (kernel ? periodic : staggered)(cells, cells + h * w, second, second + h * w, h, w, steps);
    unsigned long hash = 0;
    for (unsigned long byte = 0; byte < 4 * h * w * sizeof(double); ++byte)
      hash = hash * 31 + ((unsigned char *)cells)[byte];
    printf("%lx\n", hash);
  }
  free(cells);
}

int main(void) {
  trial(45, 131, 3);
  trial(45, 131, 7);
  trial(19, 68, 4);
  trial(5, 6, 9);
}
