// The checks on entry that do not concern overlap.
#pragma once

#include "frontend/emit/Site.h"

namespace tessera::lift {

/// A kernel, and the code around it, also computes what the source guards. So this check must come
/// before any arithmetic.
void refuseTraps(Site &site, Evaluator &evaluate);

void emitChecks(Site &site, Evaluator &evaluate);

} // namespace tessera::lift
