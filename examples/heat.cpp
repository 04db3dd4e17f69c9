// Heat spreading through a cube. Usage: heat CELLS_A_SIDE STEPS OUTPUT_FILE
// Writes the cells to the file, and prints the seconds that the time loop took.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

[[tessera::stencil]] void heat(float *u, float *v, long n, int steps) {
  for (int t = 0; t < steps; ++t) {
#pragma omp parallel for
    for (long i = 1; i < n - 1; ++i)
      for (long j = 1; j < n - 1; ++j)
        for (long k = 1; k < n - 1; ++k) {
          long p = (i * n + j) * n + k;
          v[p] = 0.4f * u[p] +
                 0.1f * (u[p - n * n] + u[p + n * n] + u[p - n] + u[p + n] + u[p - 1] + u[p + 1]);
        }
    std::swap(u, v);
  }
}

int main(int argc, char **argv) {
  if (argc != 4) {
    std::fputs("usage: heat CELLS_A_SIDE STEPS OUTPUT_FILE\n", stderr);
    return 2;
  }
  long n = std::atol(argv[1]);
  int steps = std::atoi(argv[2]);
  std::vector<float> u(n * n * n);
  for (size_t p = 0; p < u.size(); ++p)
    u[p] = 1 + float(p * 2654435761 % 1000) / 1000;
  std::vector<float> v = u;

  auto start = std::chrono::steady_clock::now();
  heat(u.data(), v.data(), n, steps);
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf("%f\n", took.count());

  const std::vector<float> &newest = steps % 2 ? v : u;
  std::ofstream output(argv[3], std::ios::binary);
  output.write(reinterpret_cast<const char *>(newest.data()),
               std::streamsize(newest.size() * sizeof(float)));
  return output.flush() ? 0 : 1;
}
