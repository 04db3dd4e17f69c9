// Runs a small CSL program. The harness adds the layout, memcpy, and an array `out` for results.
#ifndef TESSERA_TEST_RUNTIME_SIM_HARNESS_H
#define TESSERA_TEST_RUNTIME_SIM_HARNESS_H

#include "runtime/sim/Simulator.h"

#include <gmock/gmock.h>

namespace tessera::sim::test {

using testing::ElementsAre;
using testing::HasSubstr;

/// `pe` defines `fn go() void`, and may use `x`, `y`, `done()`, `put(number)`, which appends to
/// the PE's results, and the helpers of Harness.cpp.
struct Sketch {
  std::string pe;
  int width = 1, height = 1;
  Arch arch = Arch::Wse3;
  /// More statements for the layout block.
  std::string layout;
  std::map<std::string, std::string> files;
  /// Fields for the import of `<memcpy/get_params>`.
  std::string memcpy;
  bool strict = true, legacy = false;
  RunOptions run;
};

using Numbers = std::vector<double>;

struct Outcome {
  /// What every PE put, in row-major order of PEs.
  Numbers numbers;
  uint64_t cycles = 0;
  std::string error, warnings, log;
};

CompileOptions optionsFor(const Sketch &sketch);
/// Launches `go`, reads the results and stops.
Outcome runOnce(const Sketch &sketch);
/// Expects success, and the same results under several seeds.
Numbers run(const Sketch &sketch);
/// Runs statements on one PE.
Numbers runBody(const std::string &body, const std::string &globals = {}, Arch arch = Arch::Wse3);
/// A PE program whose `go` is these statements, on line 2 of pe.csl; the globals are on line 1.
Sketch withBody(const std::string &body, const std::string &globals = {}, Arch arch = Arch::Wse3);
/// Two PEs, with color 0 routed from output queue 2 of x = 0 to input queue 3 of x = 1.
/// `tx(n)` and `rx(n)` are its DSDs.
Sketch withLink(const std::string &pe, Arch arch = Arch::Wse3);

} // namespace tessera::sim::test

#endif // TESSERA_TEST_RUNTIME_SIM_HARNESS_H
