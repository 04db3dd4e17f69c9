// Scalar loops over the points of a `csl_stencil.apply`.
#pragma once

#include "backend-csl/Functions.h"

namespace tessera::wafer {

/// Replaces an `apply` by nested loops, or by `csl.map` of its windows if that can run it.
void lowerApply(csl_stencil::ApplyOp apply, csl_wrapper::EntryOp entry);

} // namespace tessera::wafer
