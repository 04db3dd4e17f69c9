// Under `pairs`, doubles keep about 13 digits, and inputs outside their range are refused.
//
// RUN: %cc -w -O1 %s -o %t.plain -lm
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 -fplugin-arg-tessera-pairs %s -o %t \
// RUN:   -ltessera-rt -lm
// RUN: %python %S/Inputs/compare.py --tolerance 1e-12 %t.plain %t 1 1 | FileCheck %s
// CHECK: tessera: arithmetic: wse3
// CHECK: tessera: extremes: wse3
// CHECK: tessera: solve: wse3
//
// Conjugate gradients get as far as in the plain build, and as soon.
// RUN: %t 1 1 2>&1 >/dev/null | FileCheck %s --check-prefix=SOLVED
// RUN: %t.plain 1 1 2>&1 >/dev/null | FileCheck %s --check-prefix=SOLVED
// SOLVED: 30 iterations, and the true residual is small
//
// RUN: not %t 1e35 1 2>&1 | FileCheck %s --check-prefix=LARGE
// LARGE: arithmetic: error: 'a' holds 1.00e+35, which is outside the range {{.*}} to 4e34
// RUN: not %t 1 1e-60 2>&1 | FileCheck %s --check-prefix=SMALL
// SMALL: arithmetic: error: 'scale' holds 1.00e-60, which is outside the range
//
// Plain floats are not enough for this test, and have a range too.
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 -fplugin-arg-tessera-narrow %s \
// RUN:   -o %t.narrow -ltessera-rt -lm
// RUN: not %python %S/Inputs/compare.py --tolerance 1e-12 %t.plain %t.narrow 1 1 2> /dev/null
// RUN: not %t.narrow 1e39 1 2>&1 | FileCheck %s --check-prefix=NARROW
// NARROW: arithmetic: error: 'a' holds 1.00e+39, which is outside the range {{.*}} to 3e38
//
// RUN: not %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 -fplugin-arg-tessera-pairs -c %s \
// RUN:   -o %t.o -DREFUSED 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: not %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BARE
// BARE: -fplugin-arg-tessera-narrow, or pairs of floats with -fplugin-arg-tessera-pairs
#include "Inputs/cells.h"
#include <math.h>

#define KERNEL __attribute__((tessera_stencil))
#define SHOW(name) PRINT_AS(" %.16e", double, "pairs", name)

#ifdef REFUSED
KERNEL void exponential(double *a, int n) {
  for (int i = 0; i < n; ++i)
    // REFUSED-DAG: pairs.c:[[@LINE+1]]:{{.*}} error: pairs of floats have no 'exp'
    a[i] = exp(a[i]);
}

KERNEL void vast(double *a, int n) {
  for (int i = 0; i < n; ++i)
    // REFUSED-DAG: pairs.c:[[@LINE+1]]:{{.*}} error: the constant 1.00e+300 is outside the range
    a[i] *= 1e300;
}
#endif

KERNEL void arithmetic(const double *a, const float *single, const int *count, double *ratio,
                       double *tiny, double *chosen, int *whole, float *rounded, double scale,
                       int n) {
  for (int i = 1; i < n; ++i) {
    ratio[i] = sqrt(fabs(a[i])) / (3 + a[i - 1]) - single[i] * scale / 7 + 1e-9 * count[i];
    // The floats of these two are equal, so all that is left of them is in the low halves.
    double near = a[i] + 1e-10 * a[i - 1], gap = near - a[i];
    tiny[i] = 1 + 1e10 * gap * gap * 100;
    chosen[i] = near > a[i] ? copysign(floor(1e9 * a[i]), a[i - 1]) : ceil(fmin(a[i], near) * 1e9);
    whole[i] = (int)(2e9 * a[i]);
    rounded[i] = (float)near;
  }
}

KERNEL void extremes(const double *a, double *found, int n) {
  double least = 1e300, most = 0;
  for (int i = 0; i < n; ++i) {
    least = fmin(least, a[i]);
    if (a[i] * a[i] > most)
      most = a[i] * a[i];
  }
  found[0] = least;
  found[1] = most;
}

#define INTERIOR                                                                                   \
  for (int i = 1; i < n - 1; ++i)                                                                  \
    for (int j = 1; j < n - 1; ++j)                                                                \
      for (int k = 1; k < n - 1; ++k)
#define HERE ((i * n + j) * n + k)
#define POISSON(u)                                                                                 \
  (6 * u[HERE] - u[HERE - 1] - u[HERE + 1] - u[HERE - n] - u[HERE + n] - u[HERE - n * n] -         \
   u[HERE + n * n])

KERNEL int solve(double *x, double *r, double *p, double *q, double rr, int n) {
  int iteration = 0;
  for (; iteration < 1000 && rr > 2e-19; ++iteration) {
    double pq = 0, next = 0;
    INTERIOR {
      q[HERE] = POISSON(p);
      pq += p[HERE] * q[HERE];
    }
    INTERIOR {
      x[HERE] += rr / pq * p[HERE];
      r[HERE] -= rr / pq * q[HERE];
      next += r[HERE] * r[HERE];
    }
    INTERIOR p[HERE] = r[HERE] + next / rr * p[HERE];
    rr = next;
  }
  return iteration;
}

static void checkSolver(int n) {
  int cells = n * n * n;
  NOISE(double, b, cells, -1, 1);
  NOISE(double, x, cells, 0, 0);
  NOISE(double, r, 3 * cells, 0, 0);
  double *p = r + cells, rr = 0, residual = 0;
  INTERIOR {
    r[HERE] = p[HERE] = b[HERE];
    rr += b[HERE] * b[HERE];
  }
  int iterations = solve(x, r, p, p + cells, rr, n);
  INTERIOR residual += pow(b[HERE] - POISSON(x), 2);
  fprintf(stderr, "%d iterations, and the true residual is %s\n", iterations,
          sqrt(residual) < 1e-9 ? "small" : "large");
}

int main(int argc, char **argv) {
  const int n = 500;
  NOISE(double, a, n, -1 / 1.1, 1 / 1.1);
  NOISE(float, single, n, -1, 1);
  NOISE(int, count, n, -1e9, 1e9);
  // What these hold is overwritten, or never read, so it may be out of range.
  NOISE(double, ratio, n, 1e300, 1e300);
  NOISE(double, tiny, n, 1e-300, 1e-300);
  NOISE(double, chosen, n, 0, 0);
  NOISE(int, whole, n, 0, 0);
  NOISE(float, rounded, n, 0, 0);
  NOISE(double, found, 2, 0, 0);
  a[7] = atof(argv[1]);
  arithmetic(a, single, count, ratio, tiny, chosen, whole, rounded, atof(argv[2]), n);
  ratio[0] /= 1e300;
  extremes(a, found, n);
  SHOW(ratio);
  SHOW(tiny);
  SHOW(chosen);
  PRINT_INTEGERS("pairs", whole);
  SHOW(rounded);
  SHOW(found);
  checkSolver(8);
}
