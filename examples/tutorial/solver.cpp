#include "solver.h"

void diffuse(Plate &plate, float rate) {
  const long n = plate.n;
  const float *u = plate.cells.data();
  float *v = plate.next.data();
#pragma omp parallel for
  for (long i = 1; i < n - 1; ++i)
    for (long j = 1; j < n - 1; ++j) {
      long c = i * n + j;
      v[c] = u[c] + rate * (u[c - n] + u[c + n] + u[c - 1] + u[c + 1] - 4 * u[c]);
    }
  plate.cells.swap(plate.next);
}

std::vector<float> flux(Plate &plate) {
  std::vector<float> sizes(plate.cells.size());
  for (int i = 1; i < plate.n - 1; ++i)
    for (int j = 1; j < plate.n - 1; ++j) {
      float down = plate.at(i + 1, j) - plate.at(i - 1, j);
      float across = plate.at(i, j + 1) - plate.at(i, j - 1);
      sizes[std::size_t(i) * plate.n + j] = magnitude(down / 2, across / 2);
    }
  return sizes;
}
