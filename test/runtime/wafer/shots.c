// Sources and receivers stay on the PEs that own their cells, and their series travel in pieces.
//
// RUN: %cc -w -O1 %s -o %t.plain -lm
// RUN: rm -rf %t.csl && %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 %s -o %t \
// RUN:   -fplugin-arg-tessera-out=%t.csl -ltessera-rt -lm
//
// Held whole, these traces would take 960 KB of each PE.
// RUN: %python %S/Inputs/compare.py --fabric 3x2 %t.plain %t 7 2000 120 | FileCheck %s
// RUN: %python %S/Inputs/compare.py %t.plain %t 5 7 3 | FileCheck %s
// RUN: %python %S/Inputs/compare.py %t.plain %t 5 3 0
// CHECK: tessera: shot: wse3
// CHECK: tessera: relax: wse3
//
// Steps and receivers take less than a tenth of the depth that fits.
// RUN: not %t 20000 1 1 2>&1 | grep -o 'up to [0-9]*' | cut -c7- > %t.few
// RUN: not %t 20000 200 100 2>&1 | grep -o 'up to [0-9]*' | cut -c7- > %t.many
// RUN: test $((10 * $(cat %t.many))) -gt $((9 * $(cat %t.few)))
//
// The folder's own launcher deals out items and cuts pieces too.
// RUN: env PATH=%build/libexec/tessera/sdk:/usr/bin:/bin TESSERA_SIM_STRICT=1 \
// RUN:   %python -B %S/Inputs/run_shot.py %t.csl/shot | FileCheck %s --check-prefix=FOLDER
// FOLDER: the traces agree
#include "Inputs/cells.h"

#define KERNEL __attribute__((tessera_stencil))
#define AT(i, j, k) (((i) * n + (j)) * nz + (k))

KERNEL void shot(float *u, float *v, const float *pulse, float *traces, const int *x, const int *y,
                 const int *z, const float *weight, int receivers, int sx, int n, int nz, int nt) {
  for (int t = 0; t < nt; ++t) {
    for (int i = 1; i < n - 1; ++i)
      for (int j = 1; j < n - 1; ++j)
        for (int k = 1; k < nz - 1; ++k)
          v[AT(i, j, k)] = 0.1f * u[AT(i - 1, j, k)] + 0.2f * u[AT(i, j + 1, k)] +
                           0.3f * u[AT(i, j, k - 1)] + 0.35f * u[AT(i, j, k)];
    v[AT(sx, 3, 2)] += pulse[t];
    for (int r = 0; r < receivers; ++r)
      traces[t * receivers + r] = weight[r] * v[AT(x[r], y[r], z[r])] +
                                  (1 - weight[r]) * v[AT(x[r] + 1, y[r] + 1, z[r] + 1)];
    float *held = u;
    u = v;
    v = held;
  }
}

// It stops long before its limit, and its history is longer than a piece.
KERNEL int relax(float *u, float *history, int n, int limit) {
  int t = 0;
  for (float total = 1e6f; t < limit && total > 1; ++t) {
    float next = 0;
    for (int i = 0; i < n; ++i) {
      u[i] -= 0.25f;
      next += u[i];
    }
    history[t] = total;
    total = next;
  }
  return t;
}

int main(int argc, char **argv) {
  int n = 7, nz = atoi(argv[1]), nt = atoi(argv[2]), receivers = atoi(argv[3]);
  NOISE(float, u, n * n * nz, -1, 1);
  NOISE(float, v, n * n * nz, -1, 1);
  NOISE(float, pulse, nt, -1, 1);
  NOISE(float, traces, nt *receivers + 1, 1, 2);
  NOISE(float, weight, receivers + 1, 0, 1);
  NOISE(int, x, receivers + 1, 0, n - 1);
  NOISE(int, y, receivers + 1, 0, n - 1);
  NOISE(int, z, receivers + 1, 0, nz - 1);
  shot(u, v, pulse, traces, x, y, z, weight, receivers, 2, n, nz, nt);
  PRINT("shot", u);
  PRINT("shot", traces);

  NOISE(float, level, 3, nt * 2, nt * 2);
  NOISE(float, history, 40000, 0, 1);
  printf("steps: %d\n", relax(level, history, 3, 40000));
  PRINT("relax", history);
}
