// Makes the time loop that a kernel's callers most likely have round it.
#pragma once

#include "lowering/stencil/Stencil.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <optional>

namespace tessera::stencil {

/// Two of a kernel's fields, by their numbers. They are the same if no buffers swap.
struct Swap {
  int64_t first = 0, second = 0;
};

/// Puts the body of a kernel in a time loop, whose steps are a new last argument. If the kernel
/// writes one field from the neighbours in another, those two swap after each step.
///
/// Changes nothing if it has a loop or results, or if a second step would only repeat the first.
std::optional<Swap> repeatKernel(mlir::func::FuncOp kernel);

} // namespace tessera::stencil
