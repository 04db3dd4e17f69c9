// 3-D conduction through a varying material, with solid cells that keep their values.
#include "harness.h"

struct Block {
  int nx, ny, nz;
  std::vector<double> values;
  double &at(int x, int y, int z) { return values[(std::size_t(x) * ny + y) * nz + z]; }
};

static void advance(Block &to, Block &from, Block &k) {
#pragma omp parallel for
  for (int x = 1; x < from.nx - 1; ++x)
    for (int y = 1; y < from.ny - 1; ++y)
      for (int z = 1; z < from.nz - 1; ++z)
        if (k.at(x, y, z) > 0.02) {
          double around = from.at(x - 1, y, z) + from.at(x + 1, y, z) + from.at(x, y - 1, z) +
                          from.at(x, y + 1, z) + from.at(x, y, z - 1) + from.at(x, y, z + 1);
          to.at(x, y, z) = from.at(x, y, z) + k.at(x, y, z) * (around - 6 * from.at(x, y, z));
        }
}

[[tessera::stencil]] void conduct(Block &a, Block &b, Block &k, int steps) {
  for (int step = 0; step < steps; step += 2) {
    advance(b, a, k);
    advance(a, b, k);
  }
}

int main(int argc, char **argv) {
  int n = argOr(argc, argv, 1, 270), steps = argOr(argc, argv, 2, 40);
  std::size_t cells = std::size_t(n + 20) * n * (n + 7);
  Block a{n + 20, n, n + 7, noise<double>(cells, 1)}, b = a;
  Block k{n + 20, n, n + 7, noise<double>(cells, 2, 0.01, 0.15)};
  timed([&] { conduct(a, b, k, steps); });
  report(a.values);
}
