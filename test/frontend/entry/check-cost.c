// The checks on entry visit no cells. One that would have to is not made, and the original runs.
// RUN: %same %s --allow-original | FileCheck %s --implicit-check-not=original
// CHECK: tessera: upwind: host
// CHECK: tessera: coarsen: host
// CHECK: tessera: stretch: host
// CHECK: tessera: gather: original (a check would have to visit every cell)
// CHECK: tessera: gatherOften: host
#include <stdio.h>
#include <stdlib.h>

#define STENCIL __attribute__((tessera_stencil, noinline))

static size_t at(unsigned x, size_t y, size_t width) { return y * width + x; }

// The cells choose a subscript that must not wrap around.
STENCIL void upwind(double *flux, const double *wind, const double *c, int first, int n) {
  for (int y = first; y < n; ++y)
    for (int x = first + 1; x < n - 2; ++x) {
      int far = wind[at(x, y, n)] < 0 ? x + 2 : x - 1;
      flux[at(x, y, n)] = c[at(far, y, n)] - c[at(x, y, n)];
    }
}

STENCIL void coarsen(double *fine, const double *coarse, const unsigned *row,
                     const unsigned *column, unsigned n) {
  for (unsigned y = 0; y < n; ++y)
    for (unsigned x = 0; x < n; ++x)
      fine[y * n + x] = coarse[row[y] * n + column[x]];
}

STENCIL void stretch(double *fine, const double *coarse, int count) {
  for (int i = 0; i < count; ++i)
    fine[i] += coarse[(i + 1) / 2];
}

STENCIL void gather(double *to, const double *from, const int *source, int count) {
  for (int i = 0; i < count; ++i)
    to[i] += from[source[i]];
}

STENCIL void gatherOften(double *a, double *b, const int *source, int count, int steps) {
  for (int t = 0; t < steps; ++t) {
    for (int i = 0; i < count; ++i)
      b[i] = 0.5 * a[source[i]] + a[i];
    double *old = a;
    a = b, b = old;
  }
}

int main(int argc, char **argv) {
  enum { n = 400, count = n * n };
  static double a[count], b[count], c[count];
  static unsigned halves[n];
  static int source[count];
  for (int i = 0; i < count; ++i)
    a[i] = i % 101 - 40, c[i] = i % 37, source[i] = i * 7 % count, halves[i % n] = i % n / 2;
  upwind(b, a, c, argc - 1, n);
  coarsen(c, b, halves, halves, n);
  stretch(a, c, count);
  gather(b, a, source, count);
  gatherOften(b, c, source, count, 6);
  double sum = 0;
  for (int i = 0; i < count; ++i)
    sum += b[i] * (i % 13);
  printf("%a\n", sum);
  return 0;
}
