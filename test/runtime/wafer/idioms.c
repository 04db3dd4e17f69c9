// Boundaries, sources, reductions and other kinds of cell agree with the plain build.
//
// RUN: %cc -w -O1 %s -o %t.plain -lm
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 %s -o %t.wse3 -ltessera-rt -lm
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse2 %s -o %t.wse2 -ltessera-rt -lm
// RUN: %python %S/Inputs/compare.py %t.plain %t.wse3 | FileCheck %s -DARCH=wse3
// RUN: %python %S/Inputs/compare.py %t.plain %t.wse2 | FileCheck %s -DARCH=wse2
#include "Inputs/cells.h"
#include <math.h>

#define KERNEL __attribute__((tessera_stencil))
#define U(i, j) u[(i) * m + (j)]
#define V(i, j) v[(i) * m + (j)]
#define INTERIOR(rim)                                                                              \
  for (long i = rim; i < n - rim; ++i)                                                             \
    for (long j = rim; j < m - rim; ++j)
#define SMOOTH                                                                                     \
  INTERIOR(1)                                                                                      \
  V(i, j) = 0.1f * U(i - 1, j) + 0.2f * U(i + 1, j) + 0.3f * U(i, j - 1) + 0.4f * U(i, j + 1)
#define SWAP(type)                                                                                 \
  type *held = u;                                                                                  \
  u = v;                                                                                           \
  v = held

// CHECK: tessera: mirrored: [[ARCH]]
KERNEL void mirrored(float *u, float *v, long n, long m, int steps) {
  for (int t = 0; t < steps; ++t) {
    for (long i = 1; i < n - 1; ++i) {
      U(i, 0) = U(i, 1);
      U(i, m - 1) = 3 - U(i, m - 2);
    }
    for (long j = 0; j < m; ++j)
      U(0, j) = U(2, j);
    SMOOTH;
    SWAP(float);
  }
}

// CHECK: tessera: ghostCopies: [[ARCH]]
KERNEL void ghostCopies(float *u, float *v, long n, long m, int steps) {
  for (int t = 0; t < steps; ++t) {
    for (long i = 1; i < n - 1; ++i) {
      U(i, 0) = U(i, m - 2);
      U(i, m - 1) = U(i, 1);
    }
    for (long j = 0; j < m; ++j) {
      U(0, j) = U(n - 2, j);
      U(n - 1, j) = U(1, j);
    }
    SMOOTH;
    SWAP(float);
  }
}

// CHECK: tessera: torus: [[ARCH]]
KERNEL void torus(float *u, float *v, long n, long m, int steps) {
  for (int t = 0; t < steps; ++t) {
    INTERIOR(0)
    V(i, j) = 0.6f * U((i + 2) % n, (j + m - 1) % m) + 0.4f * U((i + n - 1) % n, j);
    SWAP(float);
  }
}

// CHECK: tessera: clamped: [[ARCH]]
KERNEL void clamped(float *u, float *v, long n, long m, int steps) {
  for (int t = 0; t < steps; ++t) {
    INTERIOR(0)
    V(i, j) = 0.6f * U(i, j == 0 ? j : j - 1) + 0.4f * (i < n - 1 ? U(i + 1, j) : 1);
    SWAP(float);
  }
}

// CHECK: tessera: radius8: [[ARCH]]
KERNEL void radius8(float *u, float *v, long n, long m, int steps) {
  for (int t = 0; t < steps; ++t) {
    INTERIOR(8) V(i, j) = 0.5f * U(i - 8, j) + 0.3f * U(i + 7, j + 8) + 0.2f * U(i, j - 8);
    SWAP(float);
  }
}

// CHECK: tessera: line: [[ARCH]]
KERNEL void line(float *u, float *v, long n, long m, int steps) {
  long cells = n * m;
  for (int t = 0; t < steps; ++t) {
    for (long i = 2; i < cells - 1; ++i)
      v[i] = 0.5f * u[i - 2] + 0.2f * u[i] + 0.3f * u[i + 1];
    SWAP(float);
  }
}

// CHECK: tessera: listed: [[ARCH]]
KERNEL void listed(float *u, float *v, long n, long m, int steps, const int *rows,
                   const int *columns, const float *pulse, float *trace) {
  for (int t = 0; t < steps; ++t) {
    SMOOTH;
    for (int k = 0; k < 3; ++k)
      V(rows[k], columns[k]) += pulse[t];
    for (int k = 0; k < 3; ++k)
      trace[t * 3 + k] = 0.5f * (V(columns[k], rows[k]) + V(columns[k] + 1, rows[k]));
    SWAP(float);
  }
}

// CHECK: tessera: converge: [[ARCH]]
KERNEL int converge(float *u, float *v, long n, long m, float *total) {
  int steps = 0;
  float change, sum;
  do {
    SMOOTH;
    change = sum = 0;
    INTERIOR(1) {
      float moved = fabsf(V(i, j) - U(i, j));
      change = moved > change ? moved : change;
      sum += V(i, j);
    }
    SWAP(float);
  } while (++steps < 50 && change > 0.3f);
  *total = sum;
  return steps;
}

// CHECK: tessera: integers: [[ARCH]]
KERNEL long integers(short *u, short *v, long n, long m, int steps) {
  long odd = 0;
  for (int t = 0; t < steps; ++t) {
    INTERIOR(1) {
      int mixed = U(i - 1, j) * 251 + U(i + 1, j + 1) / 7 - U(i, j - 1) % 5 + (U(i, j) >> 3);
      V(i, j) = (short)mixed;
      odd += mixed & 1;
    }
    SWAP(short);
  }
  return odd;
}

static const long n = 21, m = 19;

static void check(const char *name, typeof(mirrored) *kernel) {
  NOISE(float, u, n *m, 1, 2);
  NOISE(float, v, n *m, 1, 2);
  kernel(u, v, n, m, 3);
  PRINT(name, u);
  PRINT(name, v);
}

// CHECK: tessera: mirrored: [[ARCH]] 3x4 PEs
int main(void) {
#define TRY(kernel) check(#kernel, kernel)
  TRY(mirrored), TRY(ghostCopies), TRY(torus), TRY(clamped), TRY(radius8), TRY(line);

  NOISE(float, u, n *m, 1, 2);
  NOISE(float, v, n *m, 1, 2);
  NOISE(float, pulse, 4, 1, 2);
  NOISE(float, trace, 12, 1, 2);
  listed(u, v, n, m, 4, (int[]){3, 17, 3}, (int[]){12, 2, 12}, pulse, trace);
  PRINT("listed", u);
  PRINT("listed", trace);

  float total;
  printf("steps: %d\n", converge(u, v, n, m, &total));
  printf("total: %e\n", total);
  PRINT("converge", v);

  NOISE(short, old, n *m, -30000, 30000);
  NOISE(short, next, n *m, -30000, 30000);
  printf("odd: %ld\n", integers(old, next, n, m, 3));
  PRINT_INTEGERS("integers", next);
}
