// `errno` is set if and only if the source sets it, under every schedule and on the caller's
// thread.

// RUN: %same %s -march=native -fopenmp | FileCheck %s
// RUN: %same %s -O0 | FileCheck %s

// CHECK-DAG: tessera: guardedLog: host
// CHECK-DAG: tessera: droppedRoot: host
// CHECK-DAG: tessera: hoisted: host
// CHECK-DAG: tessera: redBlack: host
// CHECK-DAG: tessera: inPlace: host
// CHECK-DAG: tessera: volume: host
// CHECK-DAG: tessera: converge: host

#include "trials.h"

#include <errno.h>

#define EACH(i) for (int i = 1; i < n - 1; ++i)
#define SWAP(a, b)                                                                                 \
  double *spare = a;                                                                               \
  a = b, b = spare

STENCIL void guardedLog(const double *u, double *v, int n, double least) {
  EACH(i) EACH(j) {
    double rise = u[i * n + j + 1] - u[i * n + j - 1];
    v[i * n + j] = rise > least ? log(rise * rise - 0.01) : rise;
  }
}

// Only the last cell can be negative, and its root is never used.
STENCIL void droppedRoot(const double *u, double *v, int n, double last) {
  EACH(i) EACH(j) {
    double square = i + j == 2 * n - 4 ? last : u[i * n + j - 1];
    double root = sqrt(square);
    v[i * n + j] = square > 0 ? root : 3;
  }
}

STENCIL void hoisted(double *u, int n, int steps, int option, double zero) {
  for (int t = 0; t < steps; ++t) {
    if (option == 1)
      EACH(j) u[j] = fmax(u[j], log(zero));
    EACH(j) {
      if (option == 2)
        u[j] = fmax(u[j], sqrt(zero - 1));
      if (u[j] > (option == 3 ? 0 : 1e9))
        u[j] = fmax(u[j], acos(zero + 2));
    }
    if (t > 0)
      EACH(j) u[j] += log(t);
  }
}

// Cells of the other colour are negative.
STENCIL void redBlack(const double *u, double *v, int n) {
  EACH(i)
  for (int j = 1 + i % 2; j < n - 1; j += 2)
    v[i * n + j] = log((i + j) % 2 ? u[i * n + j - 1] : -1);
}

STENCIL void inPlace(double *u, int n, int steps) {
  for (int t = 0; t < steps; ++t)
    EACH(i) EACH(j) u[i * n + j] = 2 + log(u[(i - 1) * n + j] + u[i * n + j - 1] - 1.5);
}

STENCIL void volume(double *u, double *v, int n, int steps) {
  for (int t = 0; t < steps; ++t) {
    EACH(i) EACH(j) EACH(k) {
      int p = (i * n + j) * n + k;
      v[p] = 1 + sqrt(u[p - n * n] + u[p + n] + u[p + 1] - 2.5);
    }
    SWAP(u, v);
  }
}

// The step after the last one would take the root of a negative number.
STENCIL int converge(double *u, double *v, int n, double drop) {
  int t = 0;
  for (double least = 2; least > 0 && t < 99; ++t) {
    least = 2;
    EACH(i) EACH(j) {
      double root = sqrt(u[i * n + j]);
      v[i * n + j] = root * root - drop + 1e-9 * u[i * n + j - 1];
      least = fmin(least, v[i * n + j]);
    }
    SWAP(u, v);
  }
  return t;
}

#define TRY(call)                                                                                  \
  do {                                                                                             \
    errno = EAGAIN;                                                                                \
    call;                                                                                          \
    int error = errno;                                                                             \
    printf(" %d", error);                                                                          \
  } while (0)

static void trial(int n, int steps) {
  long cells = (long)n * n;
  double *u = doubles(cells * n), *v = doubles(cells * n);
  TRY(guardedLog(u, v, n, 0.11));
  SHOW(v, cells);
  TRY(guardedLog(u, doubles(cells), n, 0));
  TRY(droppedRoot(u, v, n, 2));
  TRY(droppedRoot(u, v, n, -2));
  for (int option = 0; option < 4; ++option)
    TRY(hoisted(v, n, steps, option, 0));
  TRY(redBlack(u, v, n));
  TRY(inPlace(u, n, steps));
  SHOW(u, cells), SHOW(v, cells);
  u = doubles(cells * n), v = doubles(cells * n);
  TRY(volume(u, v, n, steps));
  SHOW(u, cells * n);
  TRY(steps = converge(doubles(cells), doubles(cells), n, 0.11));
  printf(" %d", steps);
}
