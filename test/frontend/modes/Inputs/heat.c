// The program that each build mode is tried on. With EXACT, its cells are small integers and its
// arithmetic never rounds, so that every order of evaluation gives the same bits.
#include "trials.h"

#ifdef BOTH
#include "heat.h"
#endif

STENCIL void heat(float *a, float *b, int n, int steps, float rate) {
  for (int s = 0; s < steps; ++s) {
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (int y = 1; y < n - 1; ++y)
      for (int x = 1; x < n - 1; ++x)
        b[y * n + x] = a[y * n + x - 1] + rate * (a[(y + 1) * n + x] - a[(y - 1) * n + x + 1]);
    float *t = a;
    a = b;
    b = t;
  }
}

static void trial(int n, int steps) {
  float *a = floats(n * n), *b = floats(n * n), rate = 0.3F;
#ifdef EXACT
  rate = 0.5F;
  for (int x = 0; x < n * n; ++x)
    a[x] = (float)(int)(64 * a[x]), b[x] = (float)(int)(64 * b[x]);
#endif
  heat(a, b, n, steps, rate);
#ifdef BOTH
  damp(a, n * n);
#endif
  SHOW(a, n * n);
  SHOW(b, n * n);
}
