// Runs the time loop's own scalar code, without its sweeps: before the kernel to count the steps
// and fill the tables, and after it to get the values that the source would leave.
#pragma once

#include "frontend/emit/Evaluator.h"

namespace tessera::lift {

/// The most steps that the loop can make. Appends what this assumes to `checks`.
llvm::Value *countSteps(Evaluator &evaluate, std::vector<Check> &checks);

/// Fills `evaluate.seriesTables`.
void fillSeries(Evaluator &evaluate);

/// Binds the loop's variables to their values in the iteration where it ends. The kernel's results
/// must be bound already.
void bindFinalState(Evaluator &evaluate, llvm::Value *stepsRun);

} // namespace tessera::lift
