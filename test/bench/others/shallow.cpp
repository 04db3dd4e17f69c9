// Linear shallow water on vectors of rows, with ghost cells: periodic in x, walls in y.
#include "harness.h"

using Rows = std::vector<std::vector<double>>;

[[tessera::stencil]] void shallow(Rows &h, Rows &u, Rows &v, int n, int steps, double rate) {
  for (int step = 0; step < steps; ++step) {
    for (int y = 1; y <= n; ++y)
      h[y][n + 1] = h[y][1];
    for (int x = 1; x <= n; ++x)
      h[n + 1][x] = h[n][x];
#pragma omp parallel for
    for (int y = 1; y <= n; ++y)
      for (int x = 1; x <= n; ++x) {
        u[y][x] -= rate * (h[y][x + 1] - h[y][x]);
        v[y][x] -= rate * (h[y + 1][x] - h[y][x]);
      }
    for (int y = 1; y <= n; ++y)
      u[y][0] = u[y][n];
#pragma omp parallel for
    for (int y = 1; y <= n; ++y)
      for (int x = 1; x <= n; ++x)
        h[y][x] -= rate * (u[y][x] - u[y][x - 1] + v[y][x] - v[y - 1][x]);
  }
}

int main(int argc, char **argv) {
  int n = argOr(argc, argv, 1, 3500), steps = argOr(argc, argv, 2, 50);
  Rows h, u, v;
  for (int y = 0; y < n + 2; ++y) {
    h.push_back(noise<double>(n + 2, y));
    u.emplace_back(n + 2, 0.5);
    v.emplace_back(n + 2, 0.25);
  }
  timed([&] { shallow(h, u, v, n, steps, 0.3); });
  std::vector<double> all;
  for (const auto &row : h)
    all.insert(all.end(), row.begin(), row.end());
  report(all);
}
