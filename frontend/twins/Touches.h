// Makes code safe to run while sweeps wait.
#pragma once

#include "frontend/twins/Support.h"

namespace tessera::twins {

/// Touches the memory of each access first, and adapts each call. `hasTwin` says which functions of
/// this file have a twin.
void instrument(Scope &scope, Support &support,
                llvm::function_ref<bool(const llvm::Function &)> hasTwin);

} // namespace tessera::twins
