// Sweeps for windows: private copies of a tile's cells, in a better layout than the user's.
#pragma once

#include "backend-llvm/Dependences.h"
#include "backend-llvm/Shape.h"

namespace tessera::host {

struct Window {
  enum Kind : uint8_t {
    None,
    Ring,    // runtime/host/Ring.cpp
    Sheared, // runtime/host/Shear.cpp
  };
  Kind kind = None;
  /// See `Program::shear`.
  int64_t shear = 0;
};

/// The window in which the tiles of a phase can run, if any.
Window chooseWindow(const Phase &phase, const Tiling &tiling, const Target &target);

/// Rewrites an outlined copy of a sweep to run in the window, and gives it a shape.
Shape moveIntoWindow(stencil::SweepOp copy, stencil::SweepOp original, const Window &window,
                     const Tiling &tiling, const Target &target);

} // namespace tessera::host
