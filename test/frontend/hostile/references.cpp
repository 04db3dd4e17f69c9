// std::min, std::max and std::clamp return references, which lead to members as well as to cells.
// RUN: %same %s | FileCheck %s
// CHECK: took 'run' for host: a time loop
// CHECK: tessera: run: host
#include "trials.h"

#include <algorithm>

struct Solver {
  double *a, *b;
  int n;
  double worst = 0, rate = 0.1, cap = 1.6;

  STENCIL void run(int steps) {
    for (int s = 0; s < steps; ++s) {
      for (int x = 1; x < n - 1; ++x) {
        b[x] = std::min(rate * a[x - 1] + std::clamp(a[x + 1], rate, cap), 2 * cap);
        worst = std::max(worst, b[x]);
      }
      rate = std::min(rate * 2, cap);
      std::swap(a, b);
    }
  }
};

static void trial(int n, int steps) {
  Solver solver{doubles(n), doubles(n), n};
  solver.run(steps);
  printf(" %a %a", solver.worst, solver.rate);
  SHOW(solver.a, n);
  SHOW(solver.b, n);
}
