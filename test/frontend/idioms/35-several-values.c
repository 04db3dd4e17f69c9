// Members of a struct, and components behind a leading index, are fields of their own.
// RUN: %same %s | FileCheck %s
// CHECK: tessera: members: host
// CHECK: tessera: components: host
#include "trials.h"

struct Site {
  float part[3];
};

STENCIL void members(struct Site *to, struct Site *from, int n, int steps) {
  for (int s = 0; s < steps; s++) {
    for (int y = 0; y < n - 1; y++)
      for (int x = 1; x < n; x++) {
        int p = y * n + x;
        to[p].part[1] = from[p - 1].part[1] + 0.1f * from[p].part[0];
        to[p].part[2] = from[p + n].part[2];
      }
    for (int p = 0; p < n * n; p++)
      from[p] = to[p];
  }
}

STENCIL void components(float *q, float *next, int n, int steps) {
  for (int s = 0; s < steps; s++) {
    for (int c = 0; c < 3; c++)
      for (int y = 1; y < n; y++)
        for (int x = 1; x < n; x++)
          next[(c * n + y) * n + x] =
              0.3f * q[(c * n + y - 1) * n + x] + 0.6f * q[((2 - c) * n + y) * n + x - 1];
    float *t = q;
    q = next;
    next = t;
  }
}

static void trial(int n, int steps) {
  float *a = floats(3 * n * n), *b = floats(3 * n * n);
  members((struct Site *)a, (struct Site *)b, n, steps);
  components(a, b, n, steps);
  SHOW(a, 3 * n * n);
  SHOW(b, 3 * n * n);
}
