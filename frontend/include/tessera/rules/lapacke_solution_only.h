/* Rules that give LAPACKE_dgesv a cheaper solver where a fact allows one: `SPD` for a symmetric
 * positive definite matrix, or a fact of cblas_inexact.h.
 *
 * ONLY THE SOLUTION IS KEPT: the factors and the pivots are then not those of dgesv. These rules
 * also change rounding. */
#ifndef TESSERA_RULES_LAPACKE_SOLUTION_ONLY_H
#define TESSERA_RULES_LAPACKE_SOLUTION_ONLY_H

#include <lapacke.h>
#include <stddef.h>
#include <tessera/tessera.h>

#ifdef TESSERA_ENABLED

TESSERA_OP_NAMED("lapack.gesv = LAPACKE_dgesv")
TESSERA_OP_NAMED("lapack.posv = LAPACKE_dposv")
TESSERA_OP_NAMED("lapack.trtrs(layout, uplo, trans, diag, n, nrhs, a: unchanged, lda, b, ldb) = "
                 "LAPACKE_dtrtrs")

/* As dgesv does, it reports the first zero on the diagonal, and then leaves b alone. */
TESSERA_OP("lapack.divide_rows(layout, n, nrhs, d: unchanged, ldd, b, ldb)")
static __inline__ lapack_int tessera_lapack_divide_rows(int layout, ptrdiff_t n, ptrdiff_t nrhs,
                                                        const double *d, ptrdiff_t ldd, double *b,
                                                        ptrdiff_t ldb) {
  ptrdiff_t down = layout == LAPACK_ROW_MAJOR ? ldb : 1,
            across = layout == LAPACK_ROW_MAJOR ? 1 : ldb, i, j;
  for (i = 0; i < n; ++i)
    if (d[i * (ldd + 1)] == 0)
      return (lapack_int)(i + 1);
  for (i = 0; i < n; ++i)
    for (j = 0; j < nrhs; ++j)
      b[i * down + j * across] /= d[i * (ldd + 1)];
  return 0;
}

enum { tessera_lapack_upper = 'U', tessera_lapack_lower = 'L', tessera_lapack_no = 'N' };

TESSERA_VARIABLES("layout, n, nrhs, a, lda, pivots, b, ldb")
TESSERA_RULE("if diagonal(a), lapack.gesv(layout, n, nrhs, a, lda, pivots, b, ldb) -> "
             "lapack.divide_rows(layout, n, nrhs, a, lda, b, ldb)")
TESSERA_RULE("if triangular_upper(a), lapack.gesv(layout, n, nrhs, a, lda, pivots, b, ldb) -> "
             "lapack.trtrs(layout, tessera_lapack_upper, tessera_lapack_no, tessera_lapack_no, "
             "n, nrhs, a, lda, b, ldb)")
TESSERA_RULE("if triangular_lower(a), lapack.gesv(layout, n, nrhs, a, lda, pivots, b, ldb) -> "
             "lapack.trtrs(layout, tessera_lapack_lower, tessera_lapack_no, tessera_lapack_no, "
             "n, nrhs, a, lda, b, ldb)")
TESSERA_RULE("if SPD(a), lapack.gesv(layout, n, nrhs, a, lda, pivots, b, ldb) -> "
             "lapack.posv(layout, tessera_lapack_lower, n, nrhs, a, lda, b, ldb)")

#endif
#endif
