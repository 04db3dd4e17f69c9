// Gives a PE's program its functions.
#pragma once

#include "backend-csl/Csl.h"
#include "lowering/csl-stencil/Int.h"

namespace tessera::wafer {

/// Whether the value is declared at the top of the program, and so is known at compile time.
inline bool isOfFile(mlir::Value value, csl_wrapper::EntryOp entry) {
  return value.getParentBlock() == entry->getBlock();
}

/// Moves arithmetic that depends only on the file's constants to the top of the file.
void hoistConstants(csl_wrapper::EntryOp entry);

/// Replaces each `csl_stencil.section` by a call. Sections with the same code share a function,
/// which takes what differs between them.
void outlineSections(csl_wrapper::EntryOp entry);

} // namespace tessera::wafer
