// The result of lifting: sweeps over fields, and what must be checked before they may run.
//
//   Trace ─► Steps ─► Nests ─► Grids ─► Plan
//
// Each of these takes over the one before it and adds what its step has found, so a step's type
// says what it may rely on. A step that refuses returns nothing, and the trace has the reason.
#pragma once

#include "frontend/analysis/Grids.h"

namespace tessera::lift {

struct Plan : Grids {
  explicit Plan(Grids grids) : Grids(std::move(grids)) {}

  /// Values that change from step to step and do not depend on any cell that is written.
  std::vector<Ex> series;
  /// The next values of `carriedData` as the kernel computes them, with the help of the series.
  std::vector<Ex> kernelNexts;
};

/// Replaces what changes from step to step, other than the step number, by tables.
std::optional<Plan> tabulateSteps(Grids grids);

/// Runs all the steps.
std::optional<Plan> makePlan(Trace &trace);

} // namespace tessera::lift
