// CSL does not say how a NaN compares, so the tests that are about NaN ask its maths library.
#pragma once

#include "mlir/IR/Operation.h"

namespace tessera::wafer {

/// Rewrites minima, maxima and comparisons that look for a NaN with `math.isnan`.
void spellOutNanTests(mlir::Operation *root);

} // namespace tessera::wafer
