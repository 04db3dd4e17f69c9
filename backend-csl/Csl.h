// The csl dialect. Csl.td says what each op means.
#pragma once

#include "lowering/csl-wrapper/CslWrapper.h"

#include "mlir/Interfaces/InferTypeOpInterface.h"

#include "backend-csl/CslDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "backend-csl/CslTypes.h.inc"

#define GET_OP_CLASSES
#include "backend-csl/CslOps.h.inc"

namespace tessera::csl {

constexpr llvm::StringLiteral layoutFile = "layout.csl", programFile = "program.csl";

/// A line of words is a `mem1d_dsd` if its pitch is less than this, so that the stride fits eight
/// bits even in halves of words.
constexpr int64_t pitchOfBoxes = 64;

} // namespace tessera::csl
