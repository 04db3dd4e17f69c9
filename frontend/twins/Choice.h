// Chooses what gets a twin. A file cannot know whether it is part of a solver, so one that shows no
// sign of it spends only a share of its size on twins. What has none costs a flush, and no more.
#pragma once

#include "frontend/twins/Twins.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace llvm {
class BasicBlock;
class Function;
} // namespace llvm

namespace tessera::twins {

struct Choice {
  llvm::SetVector<llvm::Function *> functions;
  /// The headers of each function's loops, outer ones first.
  llvm::MapVector<llvm::Function *, llvm::SmallVector<llvm::BasicBlock *>> loops;
};

Choice choose(llvm::Module &module, const Request &request);

} // namespace tessera::twins
