// Subscripts through a macro and temporaries, with the unit-stride loop on the outside.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 2-D sweep, writing 'now', 'next'
// CHECK: tessera: kernel: host
#include "trials.h"

#define AT(x, y) ((x) + (w + 2) * (y))

STENCIL void kernel(float *now, float *next, int w, int h, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int x = 0; x < w; ++x)
      for (int y = 0; y < h; ++y) {
        int mid = AT(x, y), up = mid - (w + 2);
        next[mid] = 0.4f * now[up] + 0.5f * now[mid + 1] - now[AT(x - 1, y + 1)];
      }
    float *t = now;
    now = next;
    next = t;
  }
}

static void trial(int n, int steps) {
  int cells = (n + 2) * (n + 3);
  float *a = floats(cells), *b = floats(cells);
  kernel(a + n + 3, b + n + 3, n, n + 1, steps);
  SHOW(a, cells);
  SHOW(b, cells);
}
