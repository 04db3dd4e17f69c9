// A piece of the user's function that may become a kernel.
#pragma once

#include "frontend/refusals/Refusal.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"

namespace llvm {
class Loop;
}

namespace tessera::lift {

/// The kernel takes over on the edge from `before` to `entry`, and hands back at one of the exits.
/// Values leave only through memory. The blocks themselves stay, as the fallback.
struct Region {
  llvm::BasicBlock *before = nullptr, *entry = nullptr;
  llvm::SetVector<llvm::BasicBlock *> blocks;
  llvm::SmallVector<llvm::BasicBlock *> exits;
  /// Ways out from inside a sweep that end the program or throw, such as a failed assertion. The
  /// kernel never takes them.
  llvm::SmallSetVector<llvm::BasicBlock *, 4> aborts;
  /// Every block that may run after an exit.
  llvm::SetVector<llvm::BasicBlock *> afterwards;
  Place where = nullptr;
  bool isWholeFunction = false;

  llvm::Function &function() const { return *entry->getParent(); }

  // Each of these may split blocks and move values to the stack, which changes no behaviour.
  static Region ofFunction(llvm::Function &function);
  static Region ofLoop(llvm::Loop &loop);
  static Region ofCall(llvm::CallBase &call);
  /// The loop from `start` round to `start` again, with a side exit to each of the `cuts`.
  static Region ofLoopBetween(llvm::Loop &loop, llvm::BasicBlock &start,
                              llvm::ArrayRef<llvm::BasicBlock *> cuts);

  /// Whether a variable's value may be read after the region has run.
  bool isLiveAfter(llvm::AllocaInst &variable) const;
  /// Whether a variable neither brings a value into the region nor takes one out.
  bool isPrivate(llvm::AllocaInst &variable) const;
};

/// Whether anything but the function's own loads and stores can reach a variable.
bool escapes(llvm::AllocaInst &variable);

/// Whether some path from these blocks may read the variable before it is set or dies.
bool isLiveAt(llvm::AllocaInst &variable, llvm::ArrayRef<llvm::BasicBlock *> starts);

/// The blocks from which every path ends the program or throws.
llvm::SmallPtrSet<llvm::BasicBlock *, 8> doomedBlocks(llvm::Function &function);

} // namespace tessera::lift
