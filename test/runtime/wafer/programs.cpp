// The example programs, all but the in-place seidel2d, agree with their plain builds in every cell.
//
// RUN: %cxx -w %s -o %t.plain
// RUN: %tessera-cxx -fplugin-arg-tessera-target=wse3 -fplugin-arg-tessera-narrow \
// RUN:   %s -o %t.wse3 -ltessera-rt
// RUN: %tessera-cxx -fplugin-arg-tessera-target=wse2 -fplugin-arg-tessera-narrow \
// RUN:   %s -o %t.wse2 -ltessera-rt
// RUN: %python %S/Inputs/compare.py %t.plain %t.wse3 | FileCheck %s -DARCH=wse3
// RUN: %python %S/Inputs/compare.py %t.plain %t.wse2 | FileCheck %s -DARCH=wse2
#include "../../kernels/harness.h"

#include <cmath>
#include <string>
#include <type_traits>

template <class T>
static void printEveryCell(const char *name, const std::vector<T> &cells) {
  std::printf("%s:", name);
  for (T cell : cells) {
    if constexpr (std::is_integral_v<T>)
      std::printf(" %d", cell);
    else
      std::printf(" %.8e", cell);
  }
  std::printf("\n");
}

// Each program's `int main(...)` becomes a function that need not return a value.
#define report(cells) printEveryCell(__FILE_NAME__, cells)
#define main                                                                                       \
  unused();                                                                                        \
  void run
namespace a {
#include "../../kernels/box2d.cpp"
}
namespace b {
#include "../../kernels/box3d.cpp"
}
namespace c {
#include "../../kernels/fdtd2d.cpp"
}
namespace d {
#include "../../kernels/grayscott.cpp"
}
namespace e {
#include "../../kernels/hdiff.cpp"
}
namespace f {
#include "../../kernels/heat2d.cpp"
}
namespace g {
#include "../../kernels/heat3d.cpp"
}
namespace h {
#include "../../kernels/jacobi1d.cpp"
}
namespace i {
#include "../../kernels/laplace.cpp"
}
namespace j {
#include "../../kernels/life.cpp"
}
namespace k {
#include "../../kernels/wave25.cpp"
}
#undef main

static void start(void (*program)(int, char **), int size, int steps) {
  std::string first = std::to_string(size), second = std::to_string(steps);
  char *arguments[] = {nullptr, first.data(), second.data()};
  program(3, arguments);
}

int main() {
  // CHECK: tessera: box2d: [[ARCH]] 17x20 PEs
  start(a::run, 17, 3);
  // CHECK: tessera: box3d: [[ARCH]]
  start(b::run, 9, 3);
  // CHECK: tessera: fdtd2d: [[ARCH]]
  start(c::run, 14, 5);
  // CHECK: tessera: grayscott: [[ARCH]]
  start(d::run, 13, 4);
  // CHECK: tessera: hdiff: [[ARCH]]
  start(e::run, 9, 1);
  // CHECK: tessera: heat2d: [[ARCH]] 37x37 PEs
  start(f::run, 37, 6);
  // CHECK: tessera: heat3d: [[ARCH]] 13x13 PEs
  start(g::run, 13, 5);
  // A line of cells winds through the rows of the fabric.
  // CHECK: tessera: jacobi1d: [[ARCH]] {{75[05]}}x3 PEs
  start(h::run, 2000, 3);
  // CHECK: tessera: laplace: [[ARCH]]
  start(i::run, 8, 64);
  // CHECK: tessera: life: [[ARCH]]
  start(j::run, 15, 5);
  // CHECK: tessera: wave25: [[ARCH]] 12x12 PEs
  start(k::run, 12, 5);
  // CHECK: tessera: heat2d: [[ARCH]] 3x4 PEs
  // CHECK: tessera: heat3d: [[ARCH]] 3x4 PEs
}
