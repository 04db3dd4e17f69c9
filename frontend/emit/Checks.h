// The checks on entry that the analysis asked for.
#pragma once

#include "frontend/emit/Site.h"

namespace tessera::lift {

void emitChecks(Site &site, Evaluator &evaluate);

} // namespace tessera::lift
