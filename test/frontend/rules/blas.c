// The CBLAS and LAPACKE packs, in both layouts. Small integers keep every product exact, and the
// linker counts the general calls that remain.
// RUN: %compare -lblas -llapacke -Wl,--wrap=cblas_dgemm,--wrap=cblas_dscal,--wrap=LAPACKE_dgesv \
// RUN:   | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

#include <tessera/rules/cblas_inexact.h>
#include <tessera/rules/lapacke_solution_only.h>

__typeof__(cblas_dgemm) __real_cblas_dgemm;
void __wrap_cblas_dgemm(int layout, int ta, int tb, int m, int n, int k, double alpha,
                        const double *a, int lda, const double *b, int ldb, double beta, double *c,
                        int ldc) {
  count(), __real_cblas_dgemm(layout, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
__typeof__(cblas_dscal) __real_cblas_dscal;
void __wrap_cblas_dscal(int n, double alpha, double *x, int incx) {
  count(), __real_cblas_dscal(n, alpha, x, incx);
}
__typeof__(LAPACKE_dgesv) __real_LAPACKE_dgesv;
int __wrap_LAPACKE_dgesv(int layout, int n, int nrhs, double *a, int lda, int *pivots, double *b,
                         int ldb) {
  return count(), __real_LAPACKE_dgesv(layout, n, nrhs, a, lda, pivots, b, ldb);
}

enum { rows = 33, cols = 35, step = 37, cells = step * step };
static double a[cells], b[cells], c[cells];

// Keeps the diagonals from `lowest` to `highest`.
static void fill(double *m, int layout, int lowest, int highest) {
  for (int i = 0; i < step; ++i)
    for (int j = 0; j < step; ++j)
      m[layout == CblasRowMajor ? i * step + j : j * step + i] = j - i < lowest || j - i > highest
                                                                     ? 0
                                                                 : i == j ? 200 + i
                                                                          : (2 * i + j * j) % 5 - 1;
}
static void general(double *m, int layout) { fill(m, layout, -step, step); }
TESSERA_GUARANTEES("diagonal(m)") static void diagonal(double *m, int layout) {
  fill(m, layout, 0, 0);
}
TESSERA_GUARANTEES("triangular_upper(m)") static void upper(double *m, int layout) {
  fill(m, layout, 0, step);
}
TESSERA_GUARANTEES("triangular_lower(m)") static void lower(double *m, int layout) {
  fill(m, layout, -step, 0);
}
TESSERA_GUARANTEES("SPD(m)") static void definite(double *m, int layout) {
  for (int i = 0; i < cells; ++i)
    m[i] = i / step == i % step ? 200 : (i / step + i % step) % 3;
}
static void showAll(const double *m) {
  double sum = 0;
  for (int i = 0; i < cells; ++i)
    sum += m[i] * (i % 97 + 1);
  printf("%.11g\n", sum);
}

#define EACH_LAYOUT for (int layout = CblasRowMajor; layout <= CblasColMajor; ++layout)
#define PRODUCT(ta, tb, m, n, k, a, b)                                                             \
  cblas_dgemm(layout, ta, tb, m, n, k, 2, a, step, b, step, 0, c, step), showAll(c)

// CHECK: gram: 8 -> 4
CASE(gram) {
  EACH_LAYOUT {
    general(a, layout);
    PRODUCT(CblasTrans, CblasNoTrans, rows, rows, cols, a, a);
    PRODUCT(CblasNoTrans, CblasTrans, cols, cols, rows, a, a);
    PRODUCT(CblasNoTrans, CblasNoTrans, rows, rows, rows, a, a);
    PRODUCT(CblasTrans, CblasNoTrans, rows, cols, rows, a, a);
  }
}

// CHECK-NEXT: structured: 12 -> 2
CASE(structured) {
  EACH_LAYOUT {
    general(b, layout);
    diagonal(a, layout), PRODUCT(CblasNoTrans, CblasNoTrans, rows, cols, rows, a, b);
    PRODUCT(CblasNoTrans, CblasTrans, rows, cols, cols, b, a);
    upper(a, layout), PRODUCT(CblasNoTrans, CblasNoTrans, rows, cols, rows, a, b);
    PRODUCT(CblasTrans, CblasNoTrans, rows, cols, rows, a, b);
    lower(a, layout), PRODUCT(CblasNoTrans, CblasNoTrans, rows, cols, rows, a, b);
    a[1] = a[step] = 9, PRODUCT(CblasNoTrans, CblasNoTrans, rows, cols, rows, a, b);
  }
}

// CHECK-NEXT: scaledFirst: 4 -> 2
CASE(scaledFirst) {
  EACH_LAYOUT for (int length = rows; length <= rows + 1; ++length) {
    general(a, layout), general(b, layout), general(c, layout);
    cblas_dscal(length, 3, c, 2);
    cblas_dgemv(layout, CblasNoTrans, rows, cols, 2, a, step, b, 1, 1, c, 2);
    showAll(c);
  }
}

#define SOLVE(kind)                                                                                \
  general(b, layout), kind(a, layout),                                                             \
      show(LAPACKE_dgesv(layout, rows, 3, a, step, pivots, b, step)), showAll(b)
// CHECK-NEXT: solves: 10 -> 2
CASE(solves) {
  int pivots[rows];
  EACH_LAYOUT { SOLVE(general), SOLVE(diagonal), SOLVE(upper), SOLVE(lower), SOLVE(definite); }
}
