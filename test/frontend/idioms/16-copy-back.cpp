// Copying back with a nest, a flat loop, `memcpy` and a container's assignment.
// RUN: %same %s | FileCheck %s
// CHECK: tessera: loops: host
// CHECK: tessera: assignment: host
#include "trials.h"

#include <vector>

static void smooth(double *fresh, const double *field, int n) {
  for (int y = 1; y < n - 1; ++y)
    for (int x = 1; x < n - 1; ++x)
      fresh[y * n + x] = 0.3 * field[y * n + x - 1] + 0.6 * field[(y + 1) * n + x];
}

STENCIL void loops(double *field, double *fresh, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    smooth(fresh, field, n);
    for (int p = 0; p < n * n; ++p)
      field[p] = fresh[p];
    smooth(fresh, field, n);
    memcpy(field, fresh, sizeof(double) * n * n);
  }
}

STENCIL void assignment(std::vector<double> &field, std::vector<double> &fresh, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    smooth(fresh.data(), field.data(), n);
    field = fresh;
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n * n), *b = doubles(n * n);
  loops(a, b, n, steps);
  std::vector<double> field(a, a + n * n), fresh(b, b + n * n);
  assignment(field, fresh, n, steps);
  SHOW(field.data(), n * n);
  SHOW(fresh.data(), n * n);
}
