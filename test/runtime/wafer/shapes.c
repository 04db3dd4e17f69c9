// Stencils of every shape agree with the plain build in every cell, on both architectures.
//
// RUN: %cc -w -O1 %s -o %t.plain -lm
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 %s -o %t.wse3 -ltessera-rt -lm
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse2 %s -o %t.wse2 -ltessera-rt -lm
// RUN: %python %S/Inputs/compare.py %t.plain %t.wse3 | FileCheck %s -DARCH=wse3
// RUN: %python %S/Inputs/compare.py %t.plain %t.wse2 | FileCheck %s -DARCH=wse2
#include "Inputs/cells.h"
#include <math.h>

#define AT(i, j, k) (((i) * ny + (j)) * nz + (k))
#define U(a, b, c) u[AT(i + (a), j + (b), k + (c))]
#define V(a, b, c) v[AT(i + (a), j + (b), k + (c))]
#define W(a, b, c) w[AT(i + (a), j + (b), k + (c))]
#define INTERIOR(rim)                                                                              \
  for (long i = rim; i < nx - rim; ++i)                                                            \
    for (long j = rim; j < ny - rim; ++j)                                                          \
      for (long k = rim; k < nz - rim; ++k)
#define SWAP(a, b)                                                                                 \
  {                                                                                                \
    float *held = a;                                                                               \
    a = b;                                                                                         \
    b = held;                                                                                      \
  }
#define KERNEL(name)                                                                               \
  __attribute__((tessera_stencil)) void name(float *u, float *v, float *w, float *x, long nx,      \
                                             long ny, long nz, int steps, float c)
// A kernel whose step computes v from u, and then swaps them.
#define JACOBI(name, rim, value)                                                                   \
  KERNEL(name) {                                                                                   \
    for (int t = 0; t < steps; ++t) {                                                              \
      INTERIOR(rim) V(0, 0, 0) = value;                                                            \
      SWAP(u, v)                                                                                   \
    }                                                                                              \
  }
#define RING(r) (U(-r, 0, 0) + U(r, 0, 0) + U(0, -r, 0) + U(0, r, 0) + U(0, 0, -r) + U(0, 0, r))
#define UNEVEN(F)                                                                                  \
  (0.11f * F(-1, 0, 0) + 0.12f * F(1, 0, 0) + 0.13f * F(0, -1, 0) + 0.14f * F(0, 1, 0) +           \
   0.15f * F(0, 0, -1) + 0.16f * F(0, 0, 1))

// CHECK: tessera: star7: [[ARCH]] 11x10 PEs, {{[1-9][0-9]*}} cycles
JACOBI(star7, 1, UNEVEN(U) + 0.2f * U(0, 0, 0))
// CHECK: tessera: heat: [[ARCH]] 11x10 PEs
JACOBI(heat, 1, U(0, 0, 0) + c * (RING(1) - 6 * U(0, 0, 0)))
// CHECK: tessera: star25: [[ARCH]]
JACOBI(star25, 4, 0.1f * RING(1) - 0.02f * RING(2) + c * RING(3) + 0.01f * RING(4))
// CHECK: tessera: oneSided: [[ARCH]]
JACOBI(oneSided, 3, 0.5f * U(-1, 0, 0) + 0.2f * U(-3, 0, 0) + 0.3f * U(0, 2, 0))
// CHECK: tessera: onlyDepth: [[ARCH]]
JACOBI(onlyDepth, 3, 0.5f * U(0, 0, -3) + 0.3f * U(0, 0, 1) + 0.2f * U(0, 0, 0))
// CHECK: tessera: diagonals: [[ARCH]]
JACOBI(diagonals, 2, 0.5f * U(1, 0, 1) + 0.3f * U(-2, 1, 0) + 0.2f * U(0, -1, -2))
// CHECK: tessera: boxAcross: [[ARCH]]
JACOBI(boxAcross, 1,
       0.1f * (U(-1, -1, 0) + U(-1, 1, 0) + U(1, -1, 0) + U(1, 1, 0)) + UNEVEN(U) * 0.5f)
// CHECK: tessera: boxUpright: [[ARCH]]
JACOBI(boxUpright, 1,
       0.1f * U(-1, 0, -1) + 0.2f * U(-1, 0, 1) + 0.3f * U(1, 0, -1) + 0.05f * U(1, 0, 1) +
           0.1f * (U(1, 0, 0) + U(-1, 0, 0) + U(0, 0, 1) + U(0, 0, -1)))
// CHECK: tessera: product: [[ARCH]]
JACOBI(product, 1, 0.3f * U(-1, 0, 0) * U(1, 0, 0) * U(0, -1, 0) * U(0, 1, 0))
// CHECK: tessera: coefficients: [[ARCH]]
JACOBI(coefficients, 1, W(0, 0, 0) * UNEVEN(U) + 0.1f * W(1, -1, 1) + x[j] - x[k] * U(0, 0, 0))
// CHECK: tessera: functions: [[ARCH]]
JACOBI(functions, 1,
       (W(0, 0, 0) > 1.5f ? -U(1, 0, 0) / 3 : U(0, 1, 0) / W(0, 0, 1)) +
           fmaxf(U(0, -1, 0), U(0, 0, 1)) * sqrtf(fabsf(U(-1, 0, 0))) - fminf(U(0, 0, -1), c) +
           0.01f * (float)(i - 2 * j + 3 * k))

// CHECK: tessera: noLoop: [[ARCH]]
KERNEL(noLoop) {
  INTERIOR(1) V(0, 0, 0) = UNEVEN(U);
  INTERIOR(2) W(0, 0, 0) = UNEVEN(V);
  INTERIOR(2) x[AT(i, j, k)] = c * W(0, 0, 0);
}

// CHECK: tessera: twoOutputs: [[ARCH]]
KERNEL(twoOutputs) {
  INTERIOR(1) {
    float shared = RING(1);
    V(0, 0, 0) = c * shared;
    W(0, 0, 0) = shared - UNEVEN(U);
  }
}

// CHECK: tessera: twoFields: [[ARCH]]
KERNEL(twoFields) {
  for (int t = 0; t < steps; ++t) {
    INTERIOR(1) V(0, 0, 0) = UNEVEN(U) - c * UNEVEN(W);
    INTERIOR(1) x[AT(i, j, k)] = UNEVEN(W);
    SWAP(u, v)
    SWAP(w, x)
  }
}

// CHECK: tessera: threeLevels: [[ARCH]]
KERNEL(threeLevels) {
  for (int t = 0; t < steps; ++t) {
    INTERIOR(2) W(0, 0, 0) = 2 * U(0, 0, 0) - V(0, 0, 0) + c * (RING(1) - 0.1f * RING(2));
    SWAP(v, u)
    SWAP(u, w)
  }
}

// CHECK: tessera: inPlace: [[ARCH]]
KERNEL(inPlace) {
  for (int t = 0; t < steps; ++t) {
    INTERIOR(1) V(0, 0, 0) += c * (U(1, 0, 0) - U(0, -1, 0));
    INTERIOR(1) U(0, 0, 0) -= c * UNEVEN(V);
  }
}

// Each column depends on the cells above it, but not on other columns.
// CHECK: tessera: downColumns: [[ARCH]]
KERNEL(downColumns) { INTERIOR(1) V(0, 0, 0) = 0.5f * V(0, 0, -1) + U(1, 0, 0); }

static void check(const char *name, typeof(star7) *kernel) {
  const long nx = 11, ny = 10, nz = 13;
  NOISE(float, u, nx * ny * nz, 1, 2);
  NOISE(float, v, nx * ny * nz, 1, 2);
  NOISE(float, w, nx * ny * nz, 1, 2);
  NOISE(float, x, nx * ny * nz, 1, 2);
  kernel(u, v, w, x, nx, ny, nz, 4 + (kernel == heat), 0.07f);
  PRINT(name, u);
  PRINT(name, v);
  PRINT(name, w);
  PRINT(name, x);
}

// On 3 x 4 PEs the blocks are uneven, and thinner than the widest halo.
// CHECK: tessera: star7: [[ARCH]] 3x4 PEs
// CHECK: tessera: downColumns: [[ARCH]] 3x4 PEs
int main(void) {
#define TRY(kernel) check(#kernel, kernel)
  TRY(star7), TRY(heat), TRY(star25), TRY(oneSided), TRY(onlyDepth), TRY(diagonals);
  TRY(boxAcross), TRY(boxUpright), TRY(product), TRY(coefficients), TRY(functions);
  TRY(noLoop), TRY(twoOutputs), TRY(twoFields), TRY(threeLevels), TRY(inPlace), TRY(downColumns);
}
