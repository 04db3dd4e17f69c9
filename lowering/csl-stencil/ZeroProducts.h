// Products with a constant zero, such as those of a table of directions.
#pragma once

#include "lowering/csl-stencil/CslStencil.h"

namespace tessera::csl_stencil {

/// The values of the body that are zero unless one of their factors is infinite or NaN, and that a
/// sum may leave out, as such a factor would spoil the same results by another way.
llvm::DenseSet<mlir::Value> findNeedlessZeros(ApplyOp apply);

} // namespace tessera::csl_stencil
