// Calls of the maths library are slow and may set `errno`, so on the host each keeps the condition
// under which the source makes it. Such an `Expr::Call` has a `code`, and that guard as one more
// operand. Its value is zero where the guard is false.
#pragma once

#include "frontend/analysis/Nests.h"

namespace llvm {
class TargetLibraryInfoImpl;
} // namespace llvm

namespace tessera::lift {

/// Null unless the expression is a guarded call.
inline Ex guardOf(Ex expr) {
  return expr->kind == Expr::Call && expr->code ? expr->operands.back() : nullptr;
}

/// The value of a call, guarded if it reaches the library. `pure` is its plain translation.
Ex guardCall(ExprPool &pool, llvm::CallBase &call, Ex pure, Ex guard);

/// A guarded call that is made only if `condition` holds as well.
Ex narrowGuard(ExprPool &pool, Ex call, Ex condition);

/// Drops the guards that follow from `known`.
Ex withoutGuards(ExprPool &pool, Ex expr, Ex known);

/// A call that is the same at all points is made ahead of its sweep, but only if that will run.
void guardHoistedCalls(Nests &nests);

/// Refuses the calls that LLVM may replace by those of a vector library.
bool checkVectorLibrary(Nests &nests, const llvm::TargetLibraryInfoImpl &library);

} // namespace tessera::lift
