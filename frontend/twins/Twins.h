// Lets sweeps wait in a queue while the user's own code goes on. See docs/architecture.md.
//
// A *twin* is a copy of a function, or of a loop, that takes a queue. Its kernels append to that,
// its accesses touch their cells first, and it flushes before whatever has no twin.
#pragma once

#include "frontend/plugin/TwinRequest.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tessera::twins {

/// Runs after inlining, when accessors have become address arithmetic, and before vectorising.
void makeTwins(llvm::Module &module, const Request &request);

} // namespace tessera::twins
