// Viscosity in a fluid, where each cell's update goes through a small library. One routine hands
// back conserved quantities, and its caller converts them again. A rule cancels the two
// conversions before the loop is compiled as a stencil. THE RULE CHANGES ROUNDING.
//   clang++-22 -O2 -fplugin=tessera -Rpass=tessera stencil.cpp
//   clang++-22 -O2 -fplugin=tessera -fplugin-arg-tessera-target=wse3 stencil.cpp -ltessera-rt
//   TESSERA_LOG=1 ./a.out [STEPS] [SIZE]
// With -DBY_HAND, the source is what the rule makes of it; -DNO_RULE leaves the rule out.
#include <cstdio>
#include <cstdlib>
#include <tessera/tessera.h>
#include <utility>
#include <vector>

struct Primitive {
  float density, velocity;
};
struct Conserved {
  float density, momentum;
};

TESSERA_PURE_OP("fluid.conserved(cell: byref)")
inline Conserved toConserved(const Primitive &cell) {
  return {cell.density, cell.density * cell.velocity};
}

TESSERA_PURE_OP("fluid.primitive(cell: byref)")
inline Primitive toPrimitive(const Conserved &cell) {
  return {cell.density, cell.momentum / cell.density};
}

#ifndef NO_RULE
TESSERA_RULE("fluid.primitive(fluid.conserved(cell)) -> cell")
#endif

inline auto smoothed(const float *density, const float *u, long at, long n) {
  Primitive cell{density[at],
                 0.4F * u[at] + 0.2F * (u[at - 1] + u[at + 1]) + 0.1F * (u[at - n] + u[at + n])};
#ifndef BY_HAND
  return toConserved(cell);
#else
  return cell;
#endif
}

TESSERA_STENCIL void diffuse(const float *density, float *u, float *v, long n, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (long i = 1; i < n - 1; ++i)
      for (long j = 1; j < n - 1; ++j) {
#ifndef BY_HAND
        v[i * n + j] = toPrimitive(smoothed(density, u, i * n + j, n)).velocity;
#else
        v[i * n + j] = smoothed(density, u, i * n + j, n).velocity;
#endif
      }
    std::swap(u, v);
  }
}

int main(int argc, char **argv) {
  int steps = argc > 1 ? std::atoi(argv[1]) : 4;
  long n = argc > 2 ? std::atol(argv[2]) : 12;
  std::vector<float> density(n * n), u(n * n);
  for (long at = 0; at < n * n; ++at) {
    density[at] = 1 + 0.1F * static_cast<float>(at % 5);
    u[at] = static_cast<float>(at * at % 17 + 1);
  }
  std::vector<float> v = u;
  diffuse(density.data(), u.data(), v.data(), n, steps);

  double total = 0;
  for (long at = 0; at < n * n; ++at)
    total += (steps % 2 ? v : u)[at] * static_cast<double>(at % 7);
  std::printf("%.5g\n", total);
}
