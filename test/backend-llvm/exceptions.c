// Lanes that hold no point, and those of an untaken branch, raise no floating-point exception. With
// traps enabled the original runs.

// RUN: %same %s -march=native -fopenmp | FileCheck %s
// RUN: %same %s -march=native -DTRAPS --allow-original | FileCheck %s --check-prefix=TRAPS

// CHECK-DAG: tessera: plane: host
// CHECK-DAG: tessera: inPlace: host
// CHECK-DAG: tessera: volume: host
// TRAPS:     tessera: plane: original (floating-point traps are enabled)

#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "trials.h"

#include <fenv.h>

#define EACH(i) for (int i = 1; i < n - 1; ++i)

STENCIL void plane(const double *u, double *v, const double *rho, int n) {
  EACH(i) EACH(j) {
    int p = i * n + j;
    v[p] = (u[p - 1] + u[p + 1]) / rho[p] + 1 / sqrt(u[p - n] - 0.5);
  }
}

STENCIL void inPlace(double *u, int n, int steps) {
  for (int t = 0; t < steps; ++t)
    EACH(i) EACH(j) u[i * n + j] = 1 + u[(i - 1) * n + j] / u[i * n + j - 1];
}

STENCIL void volume(double *u, double *v, int n, int steps) {
  for (int t = 0; t < steps; ++t) {
    EACH(i) EACH(j) EACH(k) {
      int p = (i * n + j) * n + k;
      v[p] = (u[p - n * n] + u[p + n]) / u[p + 1];
    }
    double *spare = u;
    u = v, v = spare;
  }
}

// The call keeps the plain build from dividing ahead of the test.
STENCIL void guardedQuotient(const double *u, double *v, int n) {
  EACH(j) {
    double whole = floor(u[j - 1] - 0.5);
    v[j] = whole > 0 ? log(u[j + 1]) / whole : 0;
  }
}

static void trial(int n, int steps) {
  const int errors = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  long cells = (long)n * n * n;
  double *u = doubles(cells), *v = doubles(cells), *rho = doubles(cells);
#ifdef TRAPS
  feenableexcept(errors);
#endif
  feclearexcept(errors);
  plane(u, v, rho, n);
  printf(" %d", fetestexcept(errors));
  inPlace(u, n, steps);
  printf(" %d", fetestexcept(errors));
  guardedQuotient(rho, v, n);
  printf(" %d", fetestexcept(errors));
  SHOW(u, cells), SHOW(v, cells);
  volume(u, rho, n, steps);
  printf(" %d", fetestexcept(errors));
  SHOW(u, cells);
}
