// Without optimisation, a chosen scalar is still loaded alone. The array ends at an unmapped page.
// RUN: %same %s -O0 -march=native | FileCheck %s
// RUN: if grep -q avx2 /proc/cpuinfo; then %same %s -O0 -march=x86-64-v3 | FileCheck %s; fi
// CHECK: tessera: rotate: host
#include "trials.h"

STENCIL void rotate(float *levels, int n, int steps) {
  for (int t = 0; t < steps; ++t)
    for (int i = 1; i < n - 1; ++i) {
      float value = 0.39f * levels[t % 3 * n + i + 1] - 0.2f * levels[t % 3 * n + i - 1];
      if (value < 0.3f)
        value = 0.41 * levels[t % 3 * n + i];
      levels[(t + 2) % 3 * n + i] -= value;
    }
}

static void trial(int n, int steps) {
  float *levels = floats(3L * n);
  rotate(levels, n, steps);
  SHOW(levels, 3L * n);
}
