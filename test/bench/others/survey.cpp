// A fourth-order 2-D wave in three time slots, with lists of sources and receivers.
#include "harness.h"

struct Station {
  int row, column;
};

[[tessera::stencil]] void survey(float *u, const float *speed, const Station *shots, int shotCount,
                                 const float *pulse, const Station *phones, int phoneCount,
                                 float *traces, long n, int steps) {
  for (int t = 0; t < steps; ++t) {
    const float *was = u + (t + 2) % 3 * n * n, *is = u + t % 3 * n * n;
    float *will = u + (t + 1) % 3 * n * n;
#pragma omp parallel for
    for (long i = 2; i < n - 2; ++i)
      for (long j = 2; j < n - 2; ++j) {
        long p = i * n + j;
        float curve = -5 * is[p] + 1.3333334f * (is[p - 1] + is[p + 1] + is[p - n] + is[p + n]) -
                      0.0833333f * (is[p - 2] + is[p + 2] + is[p - 2 * n] + is[p + 2 * n]);
        will[p] = 2 * is[p] - was[p] + speed[p] * curve;
      }
    for (int k = 0; k < shotCount; ++k)
      will[shots[k].row * n + shots[k].column] += pulse[t];
    for (int k = 0; k < phoneCount; ++k)
      traces[t * phoneCount + k] = will[phones[k].row * n + phones[k].column];
  }
}

int main(int argc, char **argv) {
  int n = argOr(argc, argv, 1, 5000), steps = argOr(argc, argv, 2, 80);
  auto u = noise<float>(3 * std::size_t(n) * n, 1),
       speed = noise<float>(std::size_t(n) * n, 2, 0.1, 0.2);
  auto pulse = noise<float>(steps, 3);
  std::vector<Station> shots, phones;
  for (int k = 0; k < 8; ++k)
    shots.push_back({n / 3 + k % 2, n * k / 8});
  for (int k = 0; k < 200; ++k)
    phones.push_back({n * k / 200, n / 2});
  std::vector<float> traces(phones.size() * steps);
  timed([&] {
    survey(u.data(), speed.data(), shots.data(), shots.size(), pulse.data(), phones.data(),
           phones.size(), traces.data(), n, steps);
  });
  report(u);
  report(traces);
}
