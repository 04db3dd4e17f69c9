// Lets sweeps wait in a queue while the user's own code goes on. See docs/architecture.md.
//
// A *twin* is a copy of a function, or of a loop, that takes a queue. Its kernels append to that,
// its accesses touch their cells first, and it flushes before whatever has no twin.
#pragma once

#include "llvm/ADT/StringSet.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tessera::twins {

struct Request {
  /// If not, kernels only learn that there is no queue.
  bool makesTwins = false;
  /// The user's marks say that this file is a part of a solver.
  bool isMarked = false;
  /// Whether LLVM may replace the maths calls of a loop by vector versions.
  bool hasVectorMaths = false;
  /// Those of `harmlessNames` that a system header declares.
  llvm::StringSet<> systemFunctions;
  /// The integer constants of the file's `mpi.h`.
  llvm::StringMap<int64_t> mpiConstants;
};

/// Runs after inlining, when accessors have become address arithmetic, and before vectorising.
void makeTwins(llvm::Module &module, const Request &request);

} // namespace tessera::twins
