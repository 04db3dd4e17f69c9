// What a value can be over a whole box of points.
#pragma once

#include "frontend/emit/Evaluator.h"

namespace tessera::lift {

/// Calls `use` with bounds on the values that a polynomial takes where the guard holds. The code
/// that `use` emits runs any number of times, and not at all if the guard surely never holds.
void forRange(Evaluator &evaluate, const Polynomial &value, Ex guard, const Counters &counters,
              llvm::function_ref<void(llvm::Value *lowest, llvm::Value *highest)> use);

/// The counters that `forRange` must run through to bound a value.
Counters scannedBy(ExprPool &pool, const Polynomial &value);

} // namespace tessera::lift
