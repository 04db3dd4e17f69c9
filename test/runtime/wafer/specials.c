// Inverted divisors, vector extrema and powers treat zeros, infinities and NaN as C does. All the
// numbers here are exact, so the output must be the plain build's.
//
// RUN: %cc -w -O1 %s -o %t.plain -lm && %t.plain > %t.wanted
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 %s -o %t -ltessera-rt -lm
// RUN: env TESSERA_FABRIC=1x1 %t | diff - %t.wanted
// RUN: env TESSERA_FABRIC=3x1 TESSERA_LOG=1 %t 2> %t.log | diff - %t.wanted
// RUN: FileCheck %s < %t.log
// CHECK-DAG: tessera: byGrid: wse3
// CHECK-DAG: tessera: byScalar: wse3
// CHECK-DAG: tessera: toWhole: wse3
// CHECK-DAG: tessera: extrema: wse3
// CHECK-DAG: tessera: powers: wse3
#include <math.h>
#include <stdio.h>

#define KERNEL __attribute__((tessera_stencil))
enum { Kinds = 12, Cells = Kinds * Kinds };

KERNEL void byGrid(const float *a, const float *divisor, float *out, int n, int steps) {
  for (int t = 0; t < steps; ++t)
    for (int i = 0; i < n; ++i)
      out[i] = (a[i] * (float)(t + 1)) / -divisor[i];
}

KERNEL void byScalar(const float *a, float divisor, float *out, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = a[i] / divisor;
}

// 41 times the float nearest to 1 / 41 is less than 1.
KERNEL void toWhole(const float *a, float divisor, float *out, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = floorf(a[i] / divisor) + floorf(a[i] / 41);
}

KERNEL float extrema(const float *a, const float *b, float *larger, float *smaller, int n) {
  float least = 5;
  for (int i = 0; i < n; ++i) {
    larger[i] = fmaxf(a[i], b[i]) + 1;
    smaller[i] = fminf(a[i], b[i]) + 1;
    least = fminf(least, a[i]);
  }
  return least;
}

KERNEL void powers(const float *a, const float *b, float *out, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = powf(a[i], b[i]);
}

static void show(const float *cells, int n) {
  for (int i = 0; i < n; ++i)
    printf(" %a", isnan(cells[i]) ? NAN : cells[i]);
  printf("\n");
}

int main(void) {
  // The last four are a NaN, an infinity that spoils sums, and two whose inverses are not normal.
  const float kinds[Kinds] = {0,  -0.f,     1,   -1,        4,         -2,
                              -4, INFINITY, NAN, -INFINITY, 0x1p-140f, 0x1p127f};
  float a[Cells], b[Cells], out[Cells], other[Cells];
  for (int used = 8; used <= Kinds; used += 2) {
    int n = used * used;
    for (int i = 0; i < n; ++i) {
      a[i] = kinds[i % used];
      b[i] = kinds[i / used];
    }
    byGrid(a, b, out, n, 2);
    show(out, n);
    printf("%a\n", extrema(a, b, out, other, n));
    show(out, n);
    show(other, n);
    powers(a, b, out, n);
    show(out, n);
  }
  for (int kind = 0; kind < Kinds; ++kind) {
    byScalar(a, kinds[kind], out, Cells);
    show(out, Kinds);
  }
  for (int i = 0; i < Cells; ++i)
    a[i] = (float)(41 * i);
  toWhole(a, 41, out, Cells);
  show(out, Cells);
}
