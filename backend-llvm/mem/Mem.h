// The memory dialect. Mem.td says what each op means.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "backend-llvm/mem/MemDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "backend-llvm/mem/MemTypes.h.inc"

#define GET_OP_CLASSES
#include "backend-llvm/mem/MemOps.h.inc"

namespace tessera::mem {

/// The natural alignment in bytes. For a scalar or a vector it is also the size.
int64_t alignmentOf(mlir::Type type);

} // namespace tessera::mem
