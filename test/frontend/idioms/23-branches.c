// A switch on cells, an offset that the data picks, masks, and a division that is guarded.
// RUN: %same %s | FileCheck %s
// CHECK: took 'kernel' for host: a time loop of 1 2-D sweep
// CHECK: tessera: kernel: host
#include "trials.h"

static int rule(int cell, int around) { return cell ? around / cell + 1 : around % 3; }

STENCIL void kernel(signed char *g, signed char *o, const float *wind, const char *solid, int n,
                    int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) {
        int p = y * n + x, from = wind[p] > 1.5f ? p - 1 : p + n;
        int around = g[from] + g[p + 1] + g[p - n];
        if (solid[p])
          continue;
        switch (around & 7) {
        case 1:
          o[p] = 100;
          break;
        case 2:
        case 5:
          break;
        default:
          o[p] = rule(g[p], 3 * around);
        }
      }
    signed char *t = g;
    g = o;
    o = t;
  }
}

static void trial(int n, int steps) {
  signed char *a = guarded(n * n), *b = guarded(n * n);
  char *solid = guarded(n * n);
  for (int p = 0; p < n * n; ++p)
    a[p] = (int)(noise() * 9) - 12, b[p] = (int)(noise() * 5), solid[p] = noise() > 1.8;
  kernel(a, b, floats(n * n), solid, n, steps);
  SHOW(a, n * n);
  SHOW(b, n * n);
}
