// Memory that is reached in two ways. Each kernel runs once on separate arrays, and then on ones
// that the checks on entry must turn away.
// RUN: %same %s --allow-original | FileCheck %s --implicit-check-not=warning
// CHECK-DAG: tessera: smooth: host
// CHECK-DAG: tessera: smooth: original ('a' overlaps 'b')
// CHECK-DAG: tessera: scale: host
// CHECK-DAG: tessera: scale: original ('b' overlaps 'weight')
// CHECK-DAG: tessera: count: host
// CHECK-DAG: tessera: count: original ('cells' overlaps 'limit')
// CHECK-DAG: tessera: spill: host
// CHECK-DAG: tessera: spill: original (the rows of 'a' run backwards or into each other)
// CHECK-DAG: tessera: tables: host
// CHECK-DAG: tessera: tables: original (the rows of 'b' overlap)
// CHECK-DAG: tessera: tables: original ('a' overlaps 'b')
// CHECK-DAG: tessera: total: host
// CHECK-DAG: tessera: total: original ('a' overlaps 'sum')
// CHECK-DAG: tessera: choose: original ('rising' overlaps 'rising')
#include "trials.h"

STENCIL void smooth(const double *a, double *b, int n) {
  for (int x = 1; x < n - 1; ++x)
    b[x] = 0.3 * a[x - 1] + 0.6 * a[x + 1];
}

STENCIL void scale(const double *a, double *b, const double *weight, int n) {
  for (int x = 1; x < n; ++x)
    b[x] = *weight * a[x - 1];
}

STENCIL void count(int *cells, const int *limit) {
  for (int x = 0; x < *limit; ++x)
    cells[x] = cells[x] / 2;
}

STENCIL void spill(double *a, int rows, int columns, int pitch) {
  for (int y = 0; y < rows; ++y)
    for (int x = 0; x < columns; ++x)
      a[y * pitch + x] = 0.5 * a[y * pitch + x] + 0.25 * a[y * pitch + x + 1];
}

STENCIL void tables(double **a, double **b, int n) {
  for (int y = 1; y < n; ++y)
    for (int x = 1; x < n; ++x)
      b[y][x] += 0.3 * a[y - 1][x] + 0.6 * a[y][x - 1];
}

STENCIL void total(const double *a, double *sum, int n) {
  for (int x = 1; x < n; ++x)
    *sum += a[x] - 0.5 * a[x - 1];
}

struct Source {
  double width, height;
} rising = {0, 1}, fixed = {0, 0.5};

STENCIL void choose(double *a, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int x = 0; x < n; ++x)
      a[x] = 0.3 * a[x] + (a[x] > 1.5 ? &rising : &fixed)->height;
    rising.height += 0.125;
  }
}

static void trial(int n, int steps) {
  int size = n * n + 8;
  double *a = doubles(size), *b = doubles(size), sum = 0;
  smooth(a, b, n);
  smooth(a, a, n);
  smooth(a, a + 3, n);
  smooth(a + 3, a, n);
  scale(a, b, a, n);
  scale(a, b, b + n / 2, n);
  spill(a, n, n - 1, n);
  spill(a, n, n, n);
  total(a, &sum, n);
  total(a, a + n / 2, n);
  choose(b, n, steps);
  printf(" %a %a", sum, rising.height);

  int cells[40], limit = n;
  for (int x = 0; x < 40; ++x)
    cells[x] = n;
  count(cells, &limit);
  count(cells, cells + 2);
  SHOW(cells, 40);

  double *from[40], *to[40];
  for (long y = 0; y < n; ++y)
    from[y] = a + y * n, to[y] = b + (n - 1 - y) * n;
  tables(from, to, n);
  if (n > 3) {
    to[1] = to[3];
    tables(from, to, n);
    to[1] = from[2];
    tables(from, to, n);
  }
  SHOW(a, size);
  SHOW(b, size);
}
