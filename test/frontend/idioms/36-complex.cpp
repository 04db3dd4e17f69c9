// Complex products, also of infinities, whose parts the C library mends.
// RUN: %same %s | FileCheck %s
// RUN: %same %s -march=native | FileCheck %s
// CHECK-COUNT-2: took 'rotate' for host: a time loop of 1 1-D sweep
// CHECK: tessera: rotate: host
#include "trials.h"

#include <complex>
#include <vector>

template <class Number>
STENCIL void rotate(Number *u, Number *v, Number phase, int n, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (int x = 1; x < n - 1; ++x)
      v[x] = u[x] + phase * u[x - 1] * u[x + 1];
    std::swap(u, v);
  }
}

template <class Real>
static void tryType(int n, int steps) {
  std::vector<std::complex<Real>> u(n), v(n);
  for (std::complex<Real> &cell : u)
    cell = {Real(noise() / 4), Real(noise() / -8)};
  if (n > 9)
    u[9] = {INFINITY, NAN};
  rotate(u.data(), v.data(), {0.25, -0.5}, n, steps);
  for (std::complex<Real> cell : v)
    for (Real part : {cell.real(), cell.imag()})
      printf(" %a", std::isnan(part) ? 7 : part);
}

static void trial(int n, int steps) {
  tryType<float>(n, steps);
  tryType<double>(n, steps);
}
