// The csl dialect. Csl.td says what each op means.
#pragma once

#include "lowering/csl-wrapper/CslWrapper.h"

#include "backend-csl/CslDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "backend-csl/CslTypes.h.inc"

#define GET_OP_CLASSES
#include "backend-csl/CslOps.h.inc"

namespace tessera::csl {

constexpr llvm::StringLiteral layoutFile = "layout.csl", programFile = "program.csl";

} // namespace tessera::csl
