// Tiles of a run-time and of a constant size are undone, and so is a flat loop that divides.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 2 2-D sweeps
// CHECK: tessera: kernel: host
#include "trials.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

STENCIL void kernel(double *a, double *b, int h, int w, int block, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y0 = 1; y0 < h - 1; y0 += block)
      for (int x0 = 1; x0 < w - 1; x0 += 16)
        for (int y = y0; y < MIN(y0 + block, h - 1); y++)
          for (int x = x0; x < x0 + 16 && x < w - 1; x++)
            b[y * w + x] = 0.3 * a[(y - 1) * w + x] + 0.6 * a[(y + 1) * w + x + 1];
    for (int cell = 0; cell < h * w; ++cell) {
      int y = cell / w, x = cell % w;
      if (x > 0 && y > 0)
        a[y * w + x] = b[y * w + x - 1];
    }
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n * (n + 1)), *b = doubles(n * (n + 1));
  kernel(a, b, n + 1, n, 5, steps);
  SHOW(a, n * (n + 1));
  SHOW(b, n * (n + 1));
}
