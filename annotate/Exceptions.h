// Where an exception goes, and what it can see when it gets there.
#pragma once

#include "annotate/Memory.h"

namespace tessera::annotate {

/// The first instruction of each `catch` in the function that the call may throw to, in order.
/// The end of a `noexcept` region counts as one.
using Handlers = llvm::SmallVector<const llvm::Instruction *, 2>;
Handlers handlersOf(const llvm::CallBase &call);

/// For two calls with the same handlers: whether they find the same values in local variables.
bool handlersSeeTheSameRegisters(const llvm::CallBase &first, const llvm::CallBase &second);

/// Whether the program could tell that the step ran before an exception, and not after it.
bool showsAfterThrow(Memory &memory, const Step &step, bool isCaughtHere);

} // namespace tessera::annotate
