#include "project.h"

void smooth(float *to, const float *from, int n) {
  for (int y = 1; y < n - 1; ++y)
    for (int x = 1; x < n - 1; ++x)
      to[y * n + x] = 0.6f * from[(y - 1) * n + x] + 0.3f * from[y * n + x + 1];
}

void damp(float *u, int n) {
#pragma omp parallel for
  for (int y = 0; y < n; ++y)
    for (int x = 0; x < n; ++x)
      u[y * n + x] *= 0.9f;
}

float relax(float *to, const float *from, int n) {
  float sum = 0;
  for (int y = 1; y < n - 1; ++y)
    for (int x = 1; x < n - 1; ++x)
      sum += to[y * n + x] = 0.5f * from[(y + 1) * n + x] + 0.4f * from[y * n + x - 1];
  return sum;
}

void roughen(float *to, const float *from, int n) {
  for (int x = 1; x < n * n - 1; ++x)
    to[x] = from[x + 1] - 3 * from[x - 1];
}
