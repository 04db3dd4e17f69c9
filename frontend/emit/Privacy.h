// A kernel takes the address of a local array, and LLVM would then assume that any pointer may lead
// there. That would make the original slower than the plain build.
#pragma once

#include "frontend/analysis/Plan.h"

namespace tessera::lift {

/// Records on the user's accesses that only their own names reach the plan's local arrays. Comes
/// before any code that takes those addresses.
void keepLocalArraysApart(const Plan &plan);

} // namespace tessera::lift
