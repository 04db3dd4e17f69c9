// Keeps the records of a kernel with many sweeps off the stack, which may have only 16 KB.
#pragma once

#include "llvm/IR/Function.h"

namespace tessera::host {

/// Moves a function's arrays to the heap if they are large. They stay on the stack if that is full.
void moveLargeFrameToHeap(llvm::Function &function);

} // namespace tessera::host
