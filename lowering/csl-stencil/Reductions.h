// Sums and extrema over the points of an `apply`, as operations on a window of their terms.
#pragma once

#include "lowering/csl-stencil/ScalarLoops.h"
#include "lowering/stencil/Analysis.h"

namespace tessera::csl_stencil {

struct PointReduction {
  /// Among the carried scalars.
  unsigned index;
  stencil::Reduction kind;
  /// A placeholder in the body, whose operand is what each point contributes.
  mlir::Operation *use;
};

/// Matches `if (x > total) total = x` and its like, for any x: the sign of a zero is within the
/// error bound.
std::optional<stencil::Reduction> matchChoiceOfExtremum(mlir::Value total, mlir::Value next);

/// Takes the reductions of `f32` whose terms can be computed ahead out of the body, which then
/// passes their carried scalars on unchanged.
llvm::SmallVector<PointReduction> extractReductions(ApplyOp apply);

/// Whether a window that fills its buffer from the start is sure to hold no NaN, of which `@fmaxs`
/// might make anything. It spoils the window.
mlir::Value holdsNoNan(CodeBuilder &builder, mlir::Value window);

/// Folds the terms in a window that fills its buffer from the start into `total`, and spoils
/// them.
mlir::Value reduceWindow(CodeBuilder &builder, stencil::Reduction kind, mlir::Value total,
                         mlir::Value terms);

} // namespace tessera::csl_stencil
