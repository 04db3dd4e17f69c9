// A time loop that makes an opaque call only on some steps, as for output, leaves the kernel for
// that call and comes back afterwards.
#pragma once

#include "frontend/analysis/Trace.h"
#include "frontend/prepare/Region.h"

namespace tessera::lift {

struct SideExits {
  /// Calls that hide both the opaque call and its guard or some sweeps. Once they are inlined, it
  /// is worth trying again.
  llvm::SmallSetVector<llvm::CallBase *, 4> toInline;
  /// Otherwise, if the loop can be cut: the arguments of `Region::ofLoopBetween`.
  llvm::BasicBlock *start = nullptr;
  llvm::SmallSetVector<llvm::BasicBlock *, 4> cuts;
};

/// `trace` is that of the whole loop, which was refused for an opaque call.
SideExits findSideExits(llvm::Loop &loop, const llvm::DominatorTree &dominators, Trace &trace);

} // namespace tessera::lift
