// A loop that stops by itself tends to have a limit far beyond the steps that it makes. If its
// steps must be counted or tabulated, the kernel is called for one *round* of steps after another.
#pragma once

#include "frontend/analysis/Plan.h"

namespace tessera::lift {

struct Rounds {
  /// The plan of one round. Its results begin with those of the whole plan.
  Plan kernel;
  /// Its further arguments: the number of its first step, and the values of `carriedData` there.
  Ex firstStep = nullptr;
  std::vector<Ex> firstValues;
  /// After so many steps, each buffer has its first role again.
  int64_t period = 1;
};

/// Null if the loop needs no rounds, or if the checks on entry need to know all of its steps.
std::shared_ptr<Rounds> planRounds(Plan &plan, llvm::Function &function);

} // namespace tessera::lift
