// The first step from a trace to a plan: the time loop, if there is one.
#pragma once

#include "frontend/analysis/Trace.h"

#include "llvm/ADT/MapVector.h"

namespace tessera::lift {

/// The counters that a value ranges over, outermost first.
using Counters = llvm::SmallVector<Ex, 4>;

/// The kernel may run only if `fails` holds for no value of the counters.
struct Check {
  Ex fails;
  Counters counters;
  Place where;
  std::string reason;
};

/// How the code goes from step to step. Without a time loop there is one step, and `step` is null.
struct Steps {
  explicit Steps(Trace &trace) : trace(trace), pool(trace.pool), body(trace.body) {}

  Trace &trace;
  ExprPool &pool;
  /// The statements of one step.
  Statements body;

  Ex step = nullptr;
  /// The loop's variables that depend on cells, and so belong to the kernel.
  std::vector<Carried> carriedData;
  /// A step does its work if `works` holds, and is followed by another if `goesOn` holds. Neither
  /// depends on any cell.
  Ex entered = nullptr, works = nullptr, goesOn = nullptr;
  /// What the kernel itself tests after each step.
  Ex kernelGoesOn = nullptr;
  /// The whole test after a step that did its work.
  Ex again = nullptr;

  /// What has been assumed outside any sweep. Later steps add to these two, and remove nothing.
  std::vector<Check> checks;
  /// Sizes that might change from step to step, and that a check shows to keep these values.
  llvm::MapVector<Ex, Ex> steady;

  /// Whether a value depends on cells that the code writes.
  bool isData(Ex expr) const;
  /// Whether a value is the same at all points of one step, and is not data.
  bool isPerStep(Ex expr) const;
  /// Whether the cells decide when the time loop ends.
  bool stopsItself() const { return step && kernelGoesOn != pool.truth(true); }
  Rewriter steadier() const;
  const Carried *timeVariable(Ex variable) const;
  bool refuse(Refusal::Reason reason, Place where, const llvm::Twine &subject = "") {
    return trace.verdict.refuse(reason, where, subject);
  }
};

/// Splits the time loop's tests and variables into those that depend on cells and the rest.
std::optional<Steps> analyseTimeLoop(Trace &trace);

} // namespace tessera::lift
