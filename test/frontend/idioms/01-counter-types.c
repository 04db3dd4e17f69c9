// Inclusive bounds, and int, unsigned and size_t counters.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 2 2-D sweeps, writing 'src', 'dst'
// CHECK: tessera: kernel: host
#include "trials.h"

STENCIL void kernel(double *dst, double *src, int lo, int hi, size_t width, size_t halo,
                    unsigned steps) {
  for (unsigned s = 0; s != steps; ++s) {
    for (int r = lo; r <= hi; r += 1)
      for (size_t c = halo; c < width - halo; ++c)
        dst[r * width + c] = src[r * width + c - 1] + 0.3 * src[(r + 1) * width + c];
    for (long r = hi; r >= lo; --r)
      for (unsigned c = 1; c + 1 < width; ++c)
        src[r * width + c] = 0.5 * dst[r * width + c + 1];
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n * (n + 1)), *b = doubles(n * (n + 1));
  kernel(a, b, 1, n - 2, n + 1, 1, steps);
  SHOW(a, n * (n + 1));
  SHOW(b, n * (n + 1));
}
