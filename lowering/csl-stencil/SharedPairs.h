// Neighbouring points often add the same two cells. In a five-point sum, north + west of one point
// is east + south of the point to its north-west, so each such pair need only be added once.
#pragma once

#include "lowering/csl-stencil/LinearForm.h"

namespace tessera::csl_stencil {

using Offset = llvm::SmallVector<int64_t, 3>;

/// Pairs of accesses to one buffer whose second cells are all the same way from their first.
struct SharedPairs {
  /// Positions in the list of terms.
  llvm::SmallVector<std::pair<unsigned, unsigned>> pairs;
  /// The corner of the first cells' offsets, and how far these reach from it.
  Offset least, spread;
};

/// Finds the most pairs that pay for blocks of any shape, among terms that have one coefficient.
std::optional<SharedPairs> findSharedPairs(llvm::ArrayRef<Term> terms);

/// The window that a term reads, if it is an access at a known offset from the point.
WindowOp shiftedWindowOf(const Term &term);

} // namespace tessera::csl_stencil
