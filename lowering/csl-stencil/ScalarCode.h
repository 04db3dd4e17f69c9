// Scalar code as the wafer runs it: `f64` is `f32`, `index` is `i64`, and memory holds words.
#pragma once

#include "lowering/csl-stencil/Int.h"

#include "mlir/IR/IRMapping.h"

namespace tessera::csl_stencil {

/// Reports the first type in a kernel that the wafer lacks.
mlir::LogicalResult checkTypes(mlir::Operation *kernel, bool narrow);

mlir::Type waferType(mlir::Type type);
/// What a buffer of such cells holds: `f32`, or else the cell's bits in an `i32`.
mlir::Type wordType(mlir::Type cell);
mlir::Value zeroOf(CodeBuilder &builder, mlir::Type type);
/// Keeps the bits, but extends or truncates them to the other type's width.
mlir::Value reinterpret(CodeBuilder &builder, mlir::Value value, mlir::Type type);

/// A scalar as one or two `i32`, the low half first, and back.
unsigned wordCount(mlir::Type type);
void storeWords(CodeBuilder &builder, mlir::Value scalar, mlir::Value buffer, unsigned first);
mlir::Value loadWords(CodeBuilder &builder, mlir::Type type, mlir::Value buffer, unsigned first);

/// Copies a scalar op of a kernel, and maps its result.
mlir::LogicalResult convertScalarOp(CodeBuilder &builder, mlir::Operation *op,
                                    mlir::IRMapping &values);

} // namespace tessera::csl_stencil
