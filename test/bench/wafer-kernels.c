// The kernels of wafer.py. usage: PROGRAM KERNEL NX NY NZ STEPS
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((tessera_stencil)) static
#define SWAP(a, b)                                                                                 \
  float *held = a;                                                                                 \
  a = b;                                                                                           \
  b = held

KERNEL void star7(float *u, float *v, long nx, long ny, long nz, int steps) {
  for (int t = 0; t < steps; ++t) {
    for (long i = 1; i < nx - 1; ++i)
      for (long j = 1; j < ny - 1; ++j)
        for (long k = 1; k < nz - 1; ++k) {
          long p = (i * ny + j) * nz + k;
          v[p] = 0.4f * u[p] + 0.1f * (u[p - ny * nz] + u[p + ny * nz] + u[p - nz] + u[p + nz] +
                                       u[p - 1] + u[p + 1]);
        }
    SWAP(u, v);
  }
}

KERNEL void wave25(float *u, float *old, const float *speed, long nx, long ny, long nz, int steps) {
  static const float c[5] = {-8.5416667f, 1.6f, -0.2f, 0.0253968f, -0.0017857f};
  for (int t = 0; t < steps; ++t) {
    for (long i = 4; i < nx - 4; ++i)
      for (long j = 4; j < ny - 4; ++j)
        for (long k = 4; k < nz - 4; ++k) {
          long p = (i * ny + j) * nz + k;
          float laplace = c[0] * u[p];
          for (int r = 1; r <= 4; ++r)
            laplace += c[r] * (u[p - r] + u[p + r] + u[p - r * nz] + u[p + r * nz] +
                               u[p - r * ny * nz] + u[p + r * ny * nz]);
          old[p] = 2 * u[p] - old[p] + speed[p] * laplace;
        }
    SWAP(u, old);
  }
}

KERNEL void star5(float *u, float *v, long nx, long ny, int steps, float alpha) {
  for (int t = 0; t < steps; ++t) {
    for (long i = 1; i < nx - 1; ++i)
      for (long j = 1; j < ny - 1; ++j) {
        long p = i * ny + j;
        v[p] = u[p] + alpha * (u[p - ny] + u[p + ny] + u[p - 1] + u[p + 1] - 4 * u[p]);
      }
    SWAP(u, v);
  }
}

int main(int argc, char **argv) {
  long nx = atol(argv[2]), ny = atol(argv[3]), nz = atol(argv[4]), cells = nx * ny * nz;
  int steps = atoi(argv[5]);
  // Cycles do not depend on the cells' values.
  float *u = calloc(3 * cells, sizeof(float)), *v = u + cells;
  if (strcmp(argv[1], "star7") == 0)
    star7(u, v, nx, ny, nz, steps);
  else if (strcmp(argv[1], "wave25") == 0)
    wave25(u, v, v + cells, nx, ny, nz, steps);
  else
    star5(u, v, nx, ny, steps, 0.2f);
  free(u);
}
