// Fields that only pass values from one sweep of a step to later ones. See host-fuse-sweeps.
#pragma once

#include "backend-llvm/Shape.h"

namespace tessera::host {

/// For each sweep that could do without a temporary, the fields that it would read instead.
using Substitutes = llvm::DenseMap<mlir::Operation *, llvm::DenseSet<mlir::Value>>;
Substitutes substitutesIn(stencil::LoopOp loop, const Target &target);

/// Puts a copy of the loop before it, which runs all steps but the last without the temporaries.
void recomputeTemporaries(stencil::LoopOp loop, const Target &target);

} // namespace tessera::host
