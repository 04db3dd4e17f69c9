// Global grids, extents and parameters.
// RUN: %same %s | FileCheck %s
// CHECK: took 'tick' for host: a time loop of 1 1-D sweep, writing 'heat', 'spare'
// CHECK: tessera: tick: host
#include "trials.h"

static float *heat, *spare;
int cells, ticks;
float leak = 0.3f;

STENCIL void tick(int steps) {
  for (int s = 0; s < steps; ++s, ++ticks) {
    for (int x = 1; x < cells; x++)
      spare[x] = heat[x - 1] - leak * heat[x];
    float *t = heat;
    heat = spare;
    spare = t;
  }
}

static void trial(int n, int steps) {
  heat = floats(n), spare = floats(n), cells = n;
  tick(steps);
  printf(" %d", ticks);
  SHOW(heat, n);
  SHOW(spare, n);
}
