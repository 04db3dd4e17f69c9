#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tessera::csl_stencil {

/// Makes subscripts plain where it can, and splits sweeps that write in several places.
void prepareKernel(mlir::func::FuncOp kernel);

} // namespace tessera::csl_stencil
