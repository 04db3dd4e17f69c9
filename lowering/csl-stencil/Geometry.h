// The sizes and addresses of a plan's buffers, as IR. All of them depend on the mapping.
#pragma once

#include "lowering/Names.h"
#include "lowering/csl-stencil/Formula.h"
#include "lowering/csl-stencil/Int.h"
#include "lowering/csl-stencil/Plan.h"

#include "llvm/ADT/StringMap.h"

namespace tessera::csl_stencil {

/// Of a subscript or bound that the converter has found to have a formula.
Formula formulaOf(const Position &position);
inline Formula formulaOf(mlir::Value index) { return formulaOf(Position::of(index)); }
/// Positive if the sweep's box is not empty.
Formula hasPoints(stencil::SweepOp sweep);
/// The launcher's variables for the first cell of the grid along an axis, and the number of cells.
Formula originOf(unsigned axis);
Formula extentOf(unsigned axis);
/// The bounds of the subscripts that the source may use in a dimension of a buffer.
Formula lowerOf(mlir::Value buffer, unsigned dim);
Formula upperOf(mlir::Value buffer, unsigned dim);

/// The user's name for an argument of a kernel.
std::string userNameOf(mlir::Value argument);

/// A run of cells within this PE's block.
struct Share {
  Int begin, count;
};

class Geometry {
public:
  Geometry(CodeBuilder &builder, const Plan &plan) : builder(builder), plan(plan) {}

  Int constant(int64_t value, unsigned bits = 16) { return Int::constant(builder, value, bits); }
  /// A parameter. One formula has one name, which is the first that was asked for.
  Int derived(const llvm::Twine &name, const Formula &formula, unsigned bits = 16);
  /// An `i32` or `i64` that reaches the PE at run time, and so may be negative.
  Int argument(const llvm::Twine &name, const Formula &formula, unsigned bits);

  /// The "whole", "low" or "high" part of a formula's value.
  Int word(const Formula &formula, llvm::StringRef part);

  Int block(unsigned axis);
  /// Whether this launch uses columns as they arrive, in place of halos.
  Int streams();
  Int position(unsigned axis);
  /// The most items of a list that any PE has.
  Int slots(unsigned list);
  /// Where this piece of the time loop starts.
  Int firstStep() { return argument("first_step", Formula::parse("first_step"), 32); }
  /// This PE's part of the cells from `lower` up to `upper`. It begins at zero if it is empty.
  Share share(unsigned axis, const Formula &lower, const Formula &upper);

  Int below(const Layout &layout, unsigned dim);
  Int extent(const Layout &layout, unsigned dim);
  Int pitch(const Layout &layout, unsigned dim);
  Int size(const Layout &layout);

private:
  Int haloWidth(const Layout &layout, unsigned dim, int64_t cells);

  CodeBuilder &builder;
  const Plan &plan;
  NameTable paramNames;
  llvm::StringMap<std::string> nameOfFormula;
};

} // namespace tessera::csl_stencil
