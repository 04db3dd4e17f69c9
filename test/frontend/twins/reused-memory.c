// Memory that looks private or small, and is part of a grid.
// RUN: %queued %s %auto %S/Inputs/sweeps.c | FileCheck %s
#include "sweeps.h"

#include <stdio.h>
#include <stdlib.h>

enum { side = 61, cells = side * side };
int steps = 5;

__attribute__((noinline)) static void addRow(double (*to)[side], double (*from)[side],
                                             const double *row) {
  for (int i = 1; i < side - 1; ++i)
    for (int j = 1; j < side - 1; ++j)
      to[i][j] = 0.4 * from[i - 1][j] + 0.5 * from[i][j + 1] + 0.01 * row[j];
}

// CHECK: queue: {{[2-9]}} stages
static void readRowOfStackGrid(void) {
  double u[side][side], v[side][side];
  for (int p = 0; p < cells; ++p)
    u[p / side][p % side] = p % 17, v[p / side][p % side] = p % 13;
  for (int t = 0; t < steps; ++t) {
    relax(*v, *u, side, 0.3);
    addRow(u, v, v[1]);
  }
  printf("%lx\n", hashOf(u, sizeof u));
}

__attribute__((noinline)) static void relaxNarrowly(double *to, const double *from, int n) {
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < n - 41; ++j)
      to[i * n + j] = 0.4 * from[(i - 1) * n + j] + 0.5 * from[i * n + j + 1];
}

// A small block's address comes back as that of a grid.
static void freeLargerBlock(int n) {
  double *u = makeGrid((long)n * n, 1);
  puts("stdout has its buffer");
  for (int t = 0; t < steps; ++t) {
    char *volatile small = malloc(4096);
    free(small);
    void *grid = NULL;
    if (posix_memalign(&grid, 16, sizeof(double) * n * n))
      abort();
    relax(grid, u, n, 0.3);
    relaxNarrowly(grid, u, n);
    free(grid);
    double *volatile zeros = calloc((size_t)n * n, sizeof(double));
    printf("%g\n", zeros[5 * n + 5] + zeros[n / 2 * n + 5]);
    free(zeros);
  }
}

__attribute__((noinline)) static void writeGridAndFace(double *to, const double *from,
                                                       double *volume, int n, int depth, int k) {
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < n - 41; ++j) {
      to[i * n + j] = 0.3 * from[i * n + j - 1] + 0.6 * from[(i + 1) * n + j + 1];
      volume[(i * n + j) * depth + k] = from[i * n + j] + volume[(i * n + j) * depth + k - 1];
    }
}

// A volume's face has no place among grids of two dimensions.
static void writeFace(int n, int depth) {
  double *u = makeGrid((long)n * n, 1), *v = makeGrid((long)n * n, 2);
  double *volume = makeGrid((long)n * n * depth, 3);
  for (int t = 0; t < steps; ++t) {
    relaxNarrowly(v, u, n);
    writeGridAndFace(u, v, volume, n, depth, depth - 2);
    printf("%a\n", u[50 * n + n - 42]);
  }
  printf("%lx %lx\n", hashOf(u, 8L * n * n), hashOf(volume, 8L * n * n * depth));
}

int main(void) {
  freeLargerBlock(steps + 595);
  readRowOfStackGrid();
  writeFace(steps + 195, steps + 19);
}
