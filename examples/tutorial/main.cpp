// usage: plate CELLS STEPS
#include "solver.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>

float magnitude(float x, float y) { return std::sqrt(x * x + y * y); }

int main(int argc, char **argv) {
  if (argc != 3 || std::atoi(argv[1]) < 3) {
    std::fputs("usage: plate CELLS STEPS\n", stderr);
    return 2;
  }
  // A warm plate with a hot upper edge and a cold spot off the centre.
  Plate plate(std::atoi(argv[1]));
  std::fill(plate.cells.begin(), plate.cells.end(), 20.0F);
  std::fill_n(plate.cells.begin(), plate.n, 100.0F);
  plate.at(plate.n / 2, plate.n / 3) = 5;
  plate.next = plate.cells;

  const int steps = std::atoi(argv[2]);
  auto start = std::chrono::steady_clock::now();
  for (int step = 1; step <= steps; ++step) {
    diffuse(plate, 0.2F);
    insulate(plate);
    std::printf("\rstep %d of %d", step, steps);
    std::fflush(stdout);
  }
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  std::vector<float> sizes = flux(plate);
  double total = std::accumulate(plate.cells.begin(), plate.cells.end(), 0.0);
  std::printf("\nmean %.4f, largest flux %.4f, in %.3f s\n", total / double(plate.cells.size()),
              *std::max_element(sizes.begin(), sizes.end()), elapsed.count());
}
