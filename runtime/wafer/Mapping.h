// Chooses the block of each PE.
#pragma once

#include "runtime/wafer/Formula.h"

namespace tessera::runtime {

struct Fabric {
  int64_t width, height;
};

/// The largest rectangle that a program with memcpy can have.
Fabric wholeWafer(llvm::StringRef target);

/// Sets the call's variables to the grid and to the fastest mapping of it that fits.
llvm::Error chooseMapping(Call &call, Fabric fabric);

} // namespace tessera::runtime
