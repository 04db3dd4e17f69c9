// The csl_wrapper dialect. CslWrapper.td says what each op means.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "lowering/csl-wrapper/CslWrapperDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "lowering/csl-wrapper/CslWrapperAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/csl-wrapper/CslWrapperTypes.h.inc"

#define GET_OP_CLASSES
#include "lowering/csl-wrapper/CslWrapperOps.h.inc"

namespace tessera::csl_wrapper {

/// Both regions take the width and the height. The layout takes x and y before them.
constexpr unsigned sizeArguments = 2, coordinateArguments = 2;

/// The file through which a PE program communicates.
constexpr llvm::StringLiteral commsFile = "comms.csl";

} // namespace tessera::csl_wrapper
