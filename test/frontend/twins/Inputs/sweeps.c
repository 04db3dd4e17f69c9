#include "sweeps.h"

#include <stdlib.h>

void relax(double *to, const double *from, int n, double rate) {
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < n - 1; ++j) {
      int p = i * n + j;
      to[p] = rate * from[p] + 0.11 * from[p - 1] + 0.13 * from[p + 1] + 0.17 * from[p - n] +
              0.19 * from[p + n];
    }
}

double *makeGrid(long cells, unsigned seed) {
  double *grid = (double *)malloc(cells * sizeof *grid);
  for (long p = 0; p < cells; ++p)
    grid[p] = (seed = seed * 1664525 + 1013904223) / 4e9;
  return grid;
}

unsigned long hashOf(const void *cells, long bytes) {
  unsigned long hash = 1;
  for (long p = 0; p < bytes; ++p)
    hash = hash * 1099511628211u ^ ((const unsigned char *)cells)[p];
  return hash;
}
