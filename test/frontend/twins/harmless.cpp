// Clocks, output, allocations and declared functions don't end a band.
// RUN: %queued %s %auto -x c++ %S/Inputs/sweeps.c | FileCheck %s
// RUN: %summary %t.tessera 2>&1 >/dev/null | FileCheck %s --check-prefix=SUMMARY
// RUN: env TESSERA_SCHEDULE=eager,show %t.tessera 2>&1 >/dev/null | FileCheck %s --check-prefix=TIMED
#include "sweeps.h"

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <unistd.h>
#include <vector>

extern "C" __attribute__((tessera_no_grid)) pid_t getppid() noexcept;

int main(int argc, char **) {
  const int n = 33;
  double *u = makeGrid(n * n, 1), *v = makeGrid(n * n, 2), spent = 0;
  std::cout << "start" << std::endl;
  // CHECK: queue: 11 stages, 0 islands
  // SUMMARY: loop harmless.cpp:[[#@LINE+1]] 11 {{.*}} 11.0 steps in a band{{$}}
  for (int t = 0; t < 12; ++t) {
    std::vector<double> history(t + 1, std::exp(-t));
    auto start = std::chrono::steady_clock::now();
    relax(v, u, n, history[t]);
    spent += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    // The last band runs inside the program's own timer.
    // TIMED: timed 10
    // TIMED-NEXT: queue: 11 stages
    // TIMED: timed 11
    std::fprintf(stderr, "timed %d\n", t);
    if (argc > 5 || getppid() < 0)
      std::exit(1);
    std::cout << "step " << t << ' ' << history.back() << std::endl;
    std::swap(u, v);
  }
  std::printf("%lx %lx %d\n", hashOf(u, 8 * n * n), hashOf(v, 8 * n * n), spent > 0);
}
