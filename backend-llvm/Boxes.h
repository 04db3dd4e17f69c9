// What is known of the boxes of sweeps before they run, and how to cut their edges off.
#pragma once

#include "lowering/stencil/Analysis.h"

namespace tessera::host {

/// An index as a value, or null, plus a constant.
struct Position {
  mlir::Value base;
  int64_t offset = 0;

  static Position of(mlir::Value index);
  Position operator+(int64_t by) const { return {base, offset + by}; }
};

/// `a - b`, if that is a constant.
std::optional<int64_t> difference(Position a, Position b);
/// The same, if it is no more than the width of an edge.
std::optional<int64_t> smallDifference(Position a, Position b);

/// The half-open range of one subscript, if it is fixed or follows a coordinate.
struct Span {
  Position begin, end;
};
std::optional<Span> spanOf(const stencil::Access &access, unsigned dim);

/// For each dimension, a number of points at the start and at the end.
using Margins = llvm::SmallVector<std::array<int64_t, 2>, 3>;

/// Whether the bounds are known before the time loop starts, where new ones are computed.
bool hasSteadyBounds(stencil::SweepOp sweep);

/// Replaces a sweep whose order does not matter by copies of it on the margins, and by `inside`,
/// which comes just before it, on the rest.
void splitOffEdges(stencil::SweepOp sweep, stencil::SweepOp inside, const Margins &margins);

void eraseDeadOps(stencil::SweepOp sweep);

} // namespace tessera::host
