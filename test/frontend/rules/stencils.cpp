// What the rules leave of a sweep is lifted, inside OpenMP's outlined functions too.
// RUN: %same %s -O0 | FileCheck %s
// RUN: %same %s -O2 -g -fopenmp | FileCheck %s
#include <cstdio>
#include <tessera/tessera.h>

struct Pair {
  double x, y;
};
struct Wide {
  double v[10];
};
// No sweep that calls these can be lifted, so each kernel shows that its rule fired first.
static volatile double zero;
TESSERA_PURE_OP("s.swap(p: byref)") Pair swapped(const Pair &p) { return {p.y + zero, p.x}; }
TESSERA_PURE_OP("s.swap(w: byref)") Wide swapped(const Wide &w) {
  return {{w.v[9] + zero, 0, 0, 0, 0, 0, 0, 0, 0, w.v[0]}};
}
TESSERA_PURE_OP("s.pow") double power(double x, int n) { return n == 2 ? x * x + zero : x; }
TESSERA_PURE_OP("s.dot(a: byref, b)") inline double dot(const Pair &a, Pair b) {
  return a.x * b.x + a.y * b.y;
}
TESSERA_RULE("s.swap(s.swap(x)) -> x")
TESSERA_RULE("if n == 2, s.pow(x, n) -> x * x")
TESSERA_RULE("s.dot(s.swap(a), s.swap(b)) -> s.dot(a, b)")

// CHECK-DAG: tessera: byReference: host
TESSERA_STENCIL void byReference(const double *u, double *v, int n) {
#pragma omp parallel for
  for (int i = 1; i < n - 1; ++i) {
    Wide once = swapped(Wide{{u[i - 1], 0, 0, 0, 0, 0, 0, 0, 0, u[i + 1]}});
    Wide twice = swapped(once);
    v[i] = twice.v[0] - 2 * twice.v[9];
  }
}

static void sweep(const double *u, double *v, int n, double k) {
  for (int i = 1; i < n - 1; ++i)
    v[i] = k * dot(swapped(Pair{u[i - 1], u[i + 1]}), swapped(Pair{1, 4})) + power(u[i], 2);
}

// It has no loop of its own, and calls an op, but its callers must not inline it as a wrapper.
// CHECK-DAG: tessera: throughHelper: host
TESSERA_STENCIL void throughHelper(const double *u, double *v, int n) {
  sweep(u, v, n, dot(Pair{1, 2}, Pair{3, 4}));
}

int main() {
  double u[40], v[40] = {}, w[40] = {};
  for (int i = 0; i < 40; ++i)
    u[i] = i * i % 11 + power(0.5, 2);
  byReference(u, v, 40);
  throughHelper(v, w, 40);
  for (double value : w)
    std::printf("%a\n", value);
}
