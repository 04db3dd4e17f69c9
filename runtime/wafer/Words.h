// Numbers as PEs hold them. A pair has its high half in the first word, which is the lower one.
#pragma once

#include "runtime/KernelAbi.h"

#include "llvm/Support/Error.h"

namespace tessera::runtime {

/// The words that a scalar or a result takes.
unsigned wordsOf(llvm::StringRef type, bool pairs);

/// An integer's value, or the bits that a float has on the wafer; and back.
int64_t toWafer(abi::Word bits, llvm::StringRef type, bool pairs);
abi::Word fromWafer(uint64_t words, llvm::StringRef type, bool pairs);

/// Whether a `double` is one that the wafer can compute with.
bool isInRange(abi::Word bits, bool pairs);
llvm::Error outOfRange(llvm::StringRef name, abi::Word bits, bool pairs);

} // namespace tessera::runtime
