// Rows that are allocations of their own, behind `double **` and in a vector of vectors.
// RUN: %same %s | FileCheck %s
// CHECK: tessera: pointers: host
// CHECK: tessera: vectors: host
#include "trials.h"

#include <vector>

using Rows = std::vector<std::vector<double>>;

STENCIL void pointers(double **a, double **b, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int x = 0; x < n; x++)
      a[0][x] = a[n - 1][x];
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n; x++)
        b[y][x] = 0.7 * a[y + 1][x] - 0.2 * a[y - 1][x - 1];
    std::swap(a, b);
  }
}

STENCIL void vectors(Rows &a, Rows &b, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (size_t y = 1; y < a.size(); y++)
      for (size_t x = 1; x < a[y].size(); x++)
        b[y][x] = 0.7 * a[y][x - 1] - 0.2 * a[y - 1][x];
    a.swap(b);
  }
}

static void trial(int n, int steps) {
  Rows a, b;
  std::vector<double *> rowsA, rowsB;
  for (int y = 0; y < n; ++y) {
    double *start = doubles(2 * n);
    rowsA.push_back(a.emplace_back(start, start + n).data());
    rowsB.push_back(b.emplace_back(start + n, start + 2 * n).data());
  }
  pointers(rowsA.data(), rowsB.data(), n, steps);
  vectors(a, b, steps);
  for (int y = 0; y < n; ++y) {
    SHOW(a[y].data(), n);
    SHOW(b[y].data(), n);
  }
}
