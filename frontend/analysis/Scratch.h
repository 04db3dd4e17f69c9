// A row loop may put partial sums in a scratch row, for the next loop to read. The kernel has no
// such row: it works each sum out where it is read, with the same operations.
#pragma once

#include "frontend/analysis/Trace.h"

namespace tessera::lift {

/// Removes an array from the body of a loop, if one inner loop fills it from cells that nothing
/// writes and only later ones read it. The caller knows that nothing else needs its contents.
bool dissolveScratchRow(ExprPool &pool, Loop &loop, Ex array);

/// The first statement that reads or writes an array; or null.
const Statement *findAccess(const Statements &statements, Ex array);

} // namespace tessera::lift
