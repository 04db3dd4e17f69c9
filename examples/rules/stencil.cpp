// Diffusion, where each cell's update goes through a small library of units. One routine returns
// its result in the library's unit and the next converts it back, which a rule cancels before the
// loop is compiled as a stencil. The scale is a power of two, so the rule is exact here.
//   clang++-22 -O2 -fplugin=tessera -Rpass=tessera stencil.cpp
//   clang++-22 -O2 -fplugin=tessera -fplugin-arg-tessera-target=wse3 stencil.cpp -ltessera-rt
//   TESSERA_LOG=1 ./a.out [STEPS] [SIZE]
// With -DBY_HAND, the source is what the rule makes of it; -DNO_RULE leaves the rule out.
#include <cstdio>
#include <cstdlib>
#include <tessera/tessera.h>
#include <utility>
#include <vector>

struct Flux {
  float x, y;
};

TESSERA_PURE_OP("flux.toModel(f: byref)")
inline Flux toModel(const Flux &f) { return {f.x * 1024.0F, f.y * 1024.0F}; }

TESSERA_PURE_OP("flux.toGrid(f: byref)")
inline Flux toGrid(const Flux &f) { return {f.x * 0.0009765625F, f.y * 0.0009765625F}; }

#ifndef NO_RULE
TESSERA_RULE("flux.toGrid(flux.toModel(f)) -> f")
#endif

inline Flux netFlux(const float *u, long at, long n) {
  Flux flux{u[at - 1] + u[at + 1] - 2 * u[at], u[at - n] + u[at + n] - 2 * u[at]};
#ifndef BY_HAND
  return toModel(flux);
#else
  return flux;
#endif
}

TESSERA_STENCIL void diffuse(float *u, float *v, long n, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (long i = 1; i < n - 1; ++i)
      for (long j = 1; j < n - 1; ++j) {
#ifndef BY_HAND
        Flux flux = toGrid(netFlux(u, i * n + j, n));
#else
        Flux flux = netFlux(u, i * n + j, n);
#endif
        v[i * n + j] = u[i * n + j] + 0.2F * flux.x + 0.1F * flux.y;
      }
    std::swap(u, v);
  }
}

int main(int argc, char **argv) {
  int steps = argc > 1 ? std::atoi(argv[1]) : 4;
  long n = argc > 2 ? std::atol(argv[2]) : 12;
  std::vector<float> u(n * n);
  for (long at = 0; at < n * n; ++at)
    u[at] = static_cast<float>(at * at % 17 + 1);
  std::vector<float> v = u;
  diffuse(u.data(), v.data(), n, steps);

  double total = 0;
  for (long at = 0; at < n * n; ++at)
    total += (steps % 2 ? v : u)[at] * static_cast<double>(at % 7);
  std::printf("%.5g\n", total);
}
