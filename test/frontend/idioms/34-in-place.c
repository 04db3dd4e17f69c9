// In-place sweeps keep their order. Red-black ones are seen to have none.
// RUN: %same %s | FileCheck %s
// CHECK: took 'redBlack' for host: a time loop of 3 2-D sweeps, writing 'p';
// CHECK: took 'seidel' for host: a time loop of 2 2-D sweeps, writing 'p', in order
// CHECK: tessera: seidel: host
// CHECK: tessera: redBlack: host
#include "trials.h"

#define RELAX(y, x)                                                                                \
  p[(y) * n + (x)] = 0.25 * (p[(y) * n + (x) - 1] + p[((y) - 1) * n + (x)] +                       \
                             0.9 * p[(y) * n + (x) + 1] + p[((y) + 1) * n + (x)])

STENCIL void seidel(double *p, int n, int steps) {
  for (int s = 0; s < steps; s++) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        RELAX(y, x);
    for (int y = n - 2; y > 0; y--)
      for (int x = n - 2; x > 0; x--)
        RELAX(y, x);
  }
}

STENCIL void redBlack(double *p, int n, int steps) {
  for (int s = 0; s < steps; s++) {
    for (int colour = 0; colour < 2; colour++)
      for (int y = 1; y < n - 1; y++)
        for (int x = 1 + (y + colour) % 2; x < n - 1; x += 2)
          RELAX(y, x);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        if ((x + y + s) % 2 != 0)
          RELAX(y, x);
  }
}

static void trial(int n, int steps) {
  double *p = doubles(n * n);
  seidel(p, n, steps);
  redBlack(p, n, steps);
  SHOW(p, n * n);
}
