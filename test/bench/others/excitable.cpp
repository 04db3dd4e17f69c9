// An excitable medium, with both variables of a cell in one struct.
#include "harness.h"

struct Cell {
  float voltage, recovery;
};

[[tessera::stencil]] void excitable(Cell *now, Cell *next, long n, int steps, float dt) {
  for (int step = 0; step < steps; ++step) {
#pragma omp parallel for
    for (long y = 1; y < n - 1; ++y)
      for (long x = 1; x < n - 1; ++x) {
        const Cell *cell = now + y * n + x;
        float v = cell->voltage, w = cell->recovery;
        float spread =
            cell[-1].voltage + cell[1].voltage + cell[-n].voltage + cell[n].voltage - 4 * v;
        next[y * n + x].voltage = v + dt * (spread + v - v * v * v - w);
        next[y * n + x].recovery = w + dt * 0.08f * (v + 0.7f - 0.8f * w);
      }
    std::swap(now, next);
  }
}

int main(int argc, char **argv) {
  int n = argOr(argc, argv, 1, 5000), steps = argOr(argc, argv, 2, 60);
  std::vector<Cell> now;
  for (float value : noise<float>(std::size_t(n) * n, 1, -1, 1))
    now.push_back({value, 0.5f * value * value});
  std::vector<Cell> next = now;
  timed([&] { excitable(now.data(), next.data(), n, steps, 0.05f); });
  std::vector<float> sums;
  for (Cell cell : now)
    sums.push_back(cell.voltage + 3 * cell.recovery);
  report(sums);
}
