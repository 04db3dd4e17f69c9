// Five-point diffusion on flat arrays whose pointers swap.
#include "harness.h"

[[tessera::stencil]] void heat2d(double *u, double *v, int n, int steps, double alpha) {
  for (int t = 0; t < steps; ++t) {
#pragma omp parallel for
    for (int i = 1; i < n - 1; ++i)
      for (int j = 1; j < n - 1; ++j)
        v[i * n + j] =
            u[i * n + j] + alpha * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] +
                                    u[i * n + j + 1] - 4 * u[i * n + j]);
    std::swap(u, v);
  }
}

int main(int argc, char **argv) {
  int n = argOr(argc, argv, 1, 5000), steps = argOr(argc, argv, 2, 100);
  auto u = noise<double>(std::size_t(n) * n, 1), v = u;
  timed([&] { heat2d(u.data(), v.data(), n, steps, 0.2); });
  report(u);
  report(v);
}
