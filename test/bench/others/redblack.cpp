// Red-black over-relaxation of a Poisson problem, in place, with a stride of two.
#include "harness.h"

[[tessera::stencil]] void redblack(double *phi, const double *rho, int n, int sweeps,
                                   double omega) {
  for (int sweep = 0; sweep < sweeps; ++sweep)
    for (int colour = 0; colour < 2; ++colour) {
#pragma omp parallel for
      for (int y = 1; y < n - 1; ++y)
        for (int x = 1 + (y + colour) % 2; x < n - 1; x += 2) {
          int p = y * n + x;
          double mean = 0.25 * (phi[p - 1] + phi[p + 1] + phi[p - n] + phi[p + n] - rho[p]);
          phi[p] += omega * (mean - phi[p]);
        }
    }
}

int main(int argc, char **argv) {
  int n = argOr(argc, argv, 1, 4501), sweeps = argOr(argc, argv, 2, 40);
  auto phi = noise<double>(std::size_t(n) * n, 1), rho = noise<double>(phi.size(), 2, -0.1, 0.1);
  timed([&] { redblack(phi.data(), rho.data(), n, sweeps, 1.5); });
  report(phi);
}
