// Pointers that walk over the rows, algorithms on iterators, `T ***`, and a grid of all steps.
// RUN: %same %s | FileCheck %s
// CHECK: tessera: walking: host
// CHECK: tessera: algorithms: host
// CHECK: tessera: threeTables: host
// CHECK: tessera: history: host
#include "trials.h"

#include <algorithm>
#include <vector>

STENCIL void walking(float *a, float *b, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    const float *from = a + n;
    float *to = b + n;
    for (int y = 1; y < n; ++y, from += n, to += n) {
      float *out = to + 1;
      for (const float *p = from + 1; p < from + n; ++p)
        *out++ = 0.3f * p[-1] + 0.6f * p[-n];
    }
    std::swap(a, b);
  }
}

STENCIL void algorithms(std::vector<float> &a, std::vector<float> &b, int steps) {
  for (int s = 0; s < steps; ++s) {
    std::transform(a.begin() + 1, a.end(), a.begin(), b.begin() + 1,
                   [](float here, float left) { return 0.3f * here + 0.6f * left; });
    for (float &cell : b)
      cell += 0.125f;
    std::copy(b.begin(), b.end(), a.begin());
  }
}

STENCIL void threeTables(float ***a, float ***b, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int i = 1; i < n; ++i)
      for (int j = 0; j < n - 1; ++j)
        for (int k = 1; k < n; ++k)
          b[i][j][k] = 0.3f * a[i - 1][j][k] + 0.6f * a[i][j + 1][k - 1];
    std::swap(a, b);
  }
}

STENCIL void history(float *u, int n, int steps) {
  for (int s = 0; s < steps; ++s)
    for (int x = 1; x < n - 1; ++x)
      u[(s + 1) * n + x] = 0.3f * u[s * n + x - 1] + 0.6f * u[s * n + x + 1];
}

static void trial(int n, int steps) {
  int cells = n * n * n;
  float *a = floats(cells + 1), *b = floats(cells + 1), *all = floats((steps + 1) * n);
  walking(a, b, n, steps);
  std::vector<float> first(a, a + cells + 1), second(b, b + cells + 1);
  algorithms(first, second, steps);
  std::vector<float *> rows;
  std::vector<float **> planes;
  for (int row = 0; row < 2 * n * n; ++row)
    rows.push_back((row < n * n ? a : b) + row % (n * n) * n);
  for (int plane = 0; plane < 2 * n; ++plane)
    planes.push_back(rows.data() + plane * n);
  threeTables(planes.data(), planes.data() + n, n, steps);
  history(all, n, steps);
  SHOW(a, cells);
  SHOW(b, cells);
  SHOW(first.data(), cells + 1);
  SHOW(all, (steps + 1) * n);
}
