/* Rules for CBLAS on doubles, in C and C++.
 *
 * The facts `diagonal`, `triangular_upper` and `triangular_lower` are about a matrix as the call
 * reads it, with its layout and leading dimension. State them on the functions that fill it.
 *
 * THESE RULES CHANGE ROUNDING, and a zero that they skip no longer turns an infinity into NaN. */
#ifndef TESSERA_RULES_CBLAS_INEXACT_H
#define TESSERA_RULES_CBLAS_INEXACT_H

#include <cblas.h>
#include <stddef.h>
#include <string.h>
#include <tessera/tessera.h>

#ifdef TESSERA_ENABLED

TESSERA_OP_NAMED("blas.scal = cblas_dscal")
TESSERA_OP_NAMED("blas.axpy(n, alpha, x: unchanged, incx, y, incy) = cblas_daxpy")
TESSERA_OP_NAMED("blas.gemv(layout, trans, m, n, alpha, a: unchanged, lda, x: unchanged, incx, "
                 "beta, y, incy) = cblas_dgemv")
TESSERA_OP_NAMED("blas.gemm(layout, ta, tb, m, n, k, alpha, a: unchanged, lda, b: unchanged, ldb, "
                 "beta, c, ldc) = cblas_dgemm")
TESSERA_OP_NAMED("blas.syrk(layout, uplo, trans, n, k, alpha, a: unchanged, lda, beta, c, ldc) = "
                 "cblas_dsyrk")
TESSERA_OP_NAMED("blas.trmm(layout, side, uplo, trans, diag, m, n, alpha, a: unchanged, lda, b, "
                 "ldb) = cblas_dtrmm")

/* Fills the lower triangle from the upper. */
TESSERA_OP("blas.mirror")
static __inline__ void tessera_blas_mirror(int layout, ptrdiff_t n, double *c, ptrdiff_t ldc) {
  ptrdiff_t down = layout == CblasRowMajor ? ldc : 1, across = layout == CblasRowMajor ? 1 : ldc;
  ptrdiff_t i, j;
  for (i = 1; i < n; ++i)
    for (j = 0; j < i; ++j)
      c[i * down + j * across] = c[j * down + i * across];
}

TESSERA_OP("blas.copy_matrix(layout, m, n, from: unchanged, ldfrom, to, ldto)")
static __inline__ void tessera_blas_copy_matrix(int layout, ptrdiff_t m, ptrdiff_t n,
                                                const double *from, ptrdiff_t ldfrom, double *to,
                                                ptrdiff_t ldto) {
  ptrdiff_t lines = layout == CblasRowMajor ? m : n, length = m + n - lines, line;
  for (line = 0; line < lines; ++line)
    memcpy(to + line * ldto, from + line * ldfrom, (size_t)length * sizeof(double));
}

/* c = alpha * d * a, or alpha * a * d, where d is diagonal. */
TESSERA_OP(
    "blas.scale_lines(layout, side, m, n, alpha, d: unchanged, ldd, a: unchanged, lda, c, ldc)")
static __inline__ void tessera_blas_scale_lines(int layout, int side, ptrdiff_t m, ptrdiff_t n,
                                                double alpha, const double *d, ptrdiff_t ldd,
                                                const double *a, ptrdiff_t lda, double *c,
                                                ptrdiff_t ldc) {
  ptrdiff_t lines = layout == CblasRowMajor ? m : n, length = m + n - lines, line, i;
  int isConstant = (layout == CblasRowMajor) == (side == CblasLeft);
  for (line = 0; line < lines; ++line)
    for (i = 0; i < length; ++i)
      c[line * ldc + i] = alpha * d[(isConstant ? line : i) * (ldd + 1)] * a[line * lda + i];
}

TESSERA_VARIABLES(
    "layout, ta, tb, m, n, k, alpha, beta, a, lda, b, ldb, c, ldc, x, incx, y, incy, count")

/* A few columns do not repay a second pass over the result. */
TESSERA_RULE("if (ta == CblasNoTrans) != (tb == CblasNoTrans) && m == n && n >= 16 && k >= 32, "
             "blas.gemm(layout, ta, tb, m, n, k, alpha, a, lda, a, lda, 0.0, c, ldc) -> "
             "blas.syrk(layout, CblasUpper, ta, n, k, alpha, a, lda, 0.0, c, ldc); "
             "blas.mirror(layout, n, c, ldc)")

TESSERA_RULE("if diagonal(a) && m == k && n > 0, "
             "blas.gemm(layout, ta, CblasNoTrans, m, n, k, alpha, a, lda, b, ldb, 0.0, c, ldc) -> "
             "blas.scale_lines(layout, CblasLeft, m, n, alpha, a, lda, b, ldb, c, ldc)")
TESSERA_RULE("if diagonal(b) && n == k && m > 0, "
             "blas.gemm(layout, CblasNoTrans, tb, m, n, k, alpha, a, lda, b, ldb, 0.0, c, ldc) -> "
             "blas.scale_lines(layout, CblasRight, m, n, alpha, b, ldb, a, lda, c, ldc)")

TESSERA_RULE(
    "if triangular_upper(a) && m == k && m >= 32 && n > 0, "
    "blas.gemm(layout, ta, CblasNoTrans, m, n, k, alpha, a, lda, b, ldb, 0.0, c, ldc) -> "
    "blas.copy_matrix(layout, m, n, b, ldb, c, ldc); "
    "blas.trmm(layout, CblasLeft, CblasUpper, ta, CblasNonUnit, m, n, alpha, a, lda, c, ldc)")
TESSERA_RULE(
    "if triangular_lower(a) && m == k && m >= 32 && n > 0, "
    "blas.gemm(layout, ta, CblasNoTrans, m, n, k, alpha, a, lda, b, ldb, 0.0, c, ldc) -> "
    "blas.copy_matrix(layout, m, n, b, ldb, c, ldc); "
    "blas.trmm(layout, CblasLeft, CblasLower, ta, CblasNonUnit, m, n, alpha, a, lda, c, ldc)")

/* An empty product leaves y alone, and so does scaling with a step that is not positive. */
TESSERA_RULE("if m > 0 && n > 0 && incy > 0 && beta != 0 && "
             "(ta == CblasNoTrans && count == m || ta != CblasNoTrans && count == n), "
             "blas.scal(count, beta, y, incy); "
             "blas.gemv(layout, ta, m, n, alpha, a, lda, x, incx, 1.0, y, incy) -> "
             "blas.gemv(layout, ta, m, n, alpha, a, lda, x, incx, beta, y, incy)")

#endif
#endif
