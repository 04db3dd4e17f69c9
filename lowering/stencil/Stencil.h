// The stencil dialect. StencilTypes.td says what a kernel is, and StencilOps.td what each op means.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "lowering/stencil/StencilDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/stencil/StencilTypes.h.inc"

#define GET_OP_CLASSES
#include "lowering/stencil/StencilOps.h.inc"

namespace tessera::stencil {

/// Marks a `func.func` as a kernel.
constexpr llvm::StringLiteral kernelAttrName = "stencil.kernel";
/// The user's name for a kernel's argument or result. It is unique in the kernel, and is any text.
constexpr llvm::StringLiteral nameAttrName = "stencil.name";
/// On a field that is only working storage, and may start with any cells.
constexpr llvm::StringLiteral scratchAttrName = "stencil.scratch";

/// Registers the dialects that a kernel may use.
void registerKernelDialects(mlir::DialectRegistry &registry);

/// The part of a field type before its element type: `?x?x`, or `[0,8]x[-1,9]x`.
struct Shape {
  unsigned rank = 0;
  llvm::SmallVector<int64_t, 3> lower, upper; // empty for run-time bounds
};
mlir::ParseResult parseShape(mlir::AsmParser &parser, Shape &shape);
void printShape(mlir::AsmPrinter &printer, unsigned rank, llvm::ArrayRef<int64_t> lower,
                llvm::ArrayRef<int64_t> upper);

} // namespace tessera::stencil
