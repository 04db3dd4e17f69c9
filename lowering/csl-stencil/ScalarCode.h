// Scalar code as the wafer runs it: `index` is `i64`, and memory holds words, two for an `f64`.
#pragma once

#include "lowering/csl-stencil/Int.h"

#include "mlir/IR/IRMapping.h"

namespace tessera::csl_stencil {

/// Reports the first type in a kernel that the wafer lacks.
mlir::LogicalResult checkTypes(mlir::Operation *kernel, bool allowsDouble);
/// Turns each `f64` in a kernel's body into `f32`. The function's type still tells what was there.
void narrowToFloat(mlir::Operation *kernel);

mlir::Type waferType(mlir::Type type);
/// What a buffer of such cells holds: `f32`, or else the cell's bits in an `i32`.
mlir::Type wordType(mlir::Type cell);
mlir::Value zeroOf(CodeBuilder &builder, mlir::Type type);
/// Keeps the bits, but extends or truncates them to the other type's width.
mlir::Value reinterpret(CodeBuilder &builder, mlir::Value value, mlir::Type type);

/// A scalar as one or two words, and back. The low half of an `i64` comes first, and the high half
/// of a pair.
unsigned wordCount(mlir::Type type);
Values toWords(CodeBuilder &builder, mlir::Value scalar, mlir::Type word);
mlir::Value fromWords(CodeBuilder &builder, mlir::ValueRange words, mlir::Type type);
void storeWords(CodeBuilder &builder, mlir::Value scalar, mlir::Value buffer, unsigned first);
mlir::Value loadWords(CodeBuilder &builder, mlir::Type type, mlir::Value buffer, unsigned first);

/// Copies a scalar op of a kernel, and maps its result.
mlir::LogicalResult convertScalarOp(CodeBuilder &builder, mlir::Operation *op,
                                    mlir::IRMapping &values);

} // namespace tessera::csl_stencil
