// LLVM's types and operations as those of MLIR's arith and math dialects.
#pragma once

#include "frontend/analysis/Expr.h"

#include "mlir/IR/Builders.h"

namespace tessera::lift {

mlir::Type convertType(mlir::Builder &builder, llvm::Type *type);
/// The constant's attribute, or null if the expression is not a plain number.
mlir::TypedAttr convertConstant(mlir::Builder &builder, Ex expr);
/// Builds an `Op`, `Call` or `Decision` on operands that have been built.
mlir::Value buildArithmetic(mlir::OpBuilder &builder, mlir::Location loc, Ex expr,
                            mlir::ValueRange operands);

} // namespace tessera::lift
