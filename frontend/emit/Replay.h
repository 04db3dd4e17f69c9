// Runs the time loop's own scalar code, without its sweeps: before the kernel to count the steps
// and fill the tables, and after it to get the values that the source would leave.
#pragma once

#include "frontend/emit/Evaluator.h"
#include "frontend/emit/Rounds.h"

namespace tessera::lift {

/// What decides the number of steps.
llvm::SmallVector<Ex> controlOf(const Plan &plan);
/// Whether the limit on the steps is known without counting up to it.
bool hasFormulaForSteps(Plan &plan);

/// The most steps that the loop can make, if that needs no counting, or else null. Appends what it
/// assumes to `checks`.
Ex stepFormula(Plan &plan, std::vector<Check> &checks);

/// The most steps that the loop can make. Appends what this assumes to `checks`.
llvm::Value *countSteps(Evaluator &evaluate, std::vector<Check> &checks);

/// Fills `evaluate.seriesTables`.
void fillSeries(Evaluator &evaluate);

/// As many as are prepared in about the time of one step of so many points.
llvm::Value *stepsOfRound(llvm::IRBuilder<> &builder, const Rounds &rounds, llvm::Value *points);

/// Fills the tables and calls the kernel, round after round. `call` takes the most steps to make,
/// and like this function returns how many ran.
llvm::Value *runInRounds(Evaluator &evaluate, const Rounds &rounds,
                         llvm::function_ref<llvm::Value *(llvm::Value *steps)> call,
                         llvm::function_ref<llvm::Value *(Ex)> resultOf);

/// Binds the loop's variables to their values in the iteration where it ends. The kernel's results
/// must be bound already.
void bindFinalState(Evaluator &evaluate, llvm::Value *stepsRun);

} // namespace tessera::lift
