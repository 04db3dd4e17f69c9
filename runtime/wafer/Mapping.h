// Chooses the block of each PE.
#pragma once

#include "runtime/wafer/Formula.h"

namespace tessera::runtime {

struct Fabric {
  int64_t width = 0, height = 0;
};

/// What the mapping depends on, beside the kernel and its arguments.
struct Conditions {
  /// The most PEs to use; zeros leave that open.
  Fabric asked;
  bool onHardware = false, onSdkSimulator = false;
  /// The estimated bytes of a mapping for which the CSL compiler ran out of memory.
  int64_t refusedBytes = 0;
};

/// Sets the call's variables to the grid and to the best mapping of it that fits.
llvm::Error chooseMapping(Call &call, const Conditions &conditions = {});

} // namespace tessera::runtime
