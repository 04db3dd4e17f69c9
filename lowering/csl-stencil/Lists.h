// Arrays of which a PE holds only some items or some steps.
#pragma once

#include "lowering/csl-stencil/Plan.h"

namespace tessera::csl_stencil {

/// Makes a serial sweep a list, if the launcher can tell from tables where each item's cells are.
void planList(Plan &plan, stencil::SweepOp sweep);

/// The kernel's time loop, if it can stop and go on at any step, as nothing else touches an array.
stencil::LoopOp loopForPieces(mlir::func::FuncOp kernel);

/// The dimension that holds what a subscript needs, if that follows the items or the steps.
std::optional<Dim> partialDim(const SweepPlan &sweep, stencil::LoopOp loop,
                              const stencil::Subscript &subscript);

/// Cuts down the dimensions of written arrays that all accesses index with the step.
void planWrittenSteps(Plan &plan, stencil::LoopOp loop);

} // namespace tessera::csl_stencil
