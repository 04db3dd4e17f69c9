// Writes a plan as a kernel in the stencil dialect.
#pragma once

#include "frontend/analysis/Plan.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace tessera::lift {

/// Fills `scalars` with the values of the kernel's scalar arguments; null stands for the number of
/// steps. The fields are the buffers of `plan.fields`. The results are `plan.results`, after the
/// number of steps that ran if there is a time loop. Null after a refusal.
///
/// Each op's location holds its `Place` as an `mlir::OpaqueLoc`.
mlir::OwningOpRef<mlir::ModuleOp> buildKernel(mlir::MLIRContext &context, Plan &plan,
                                              llvm::StringRef name, Place where,
                                              std::vector<Ex> &scalars);

} // namespace tessera::lift
