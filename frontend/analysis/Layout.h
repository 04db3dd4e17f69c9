// Chooses among the readings of an address.
//
// An address has many readings: `n - 1` is the last cell of row 0, or cell -1 of row 1. Any of them
// gives the right address, so the choices here affect only whether the checks on entry pass. Those
// require that fields do not overlap, and that no row runs into the next.
#pragma once

#include "frontend/analysis/Nests.h"

namespace tessera::lift {

/// No halo is wider, and a coefficient up to this multiple of a stride moves along the same axis.
constexpr int64_t nearby = 16, largestMultiple = 4;
/// A reading costs the cells by which it widens its field. This is for an unknown number of them.
constexpr int64_t unknownCost = 1000;

/// An address as a root pointer, an offset into each table on the way, and one to the cell.
struct Path {
  /// The root on each step of its period, and what tells roots apart.
  std::vector<Ex> roots;
  std::vector<Polynomial> keys;
  llvm::SmallVector<Polynomial, 3> offsets;
};

struct Axis {
  unsigned level;
  Polynomial stride;
  /// What the field's first access covers.
  Polynomial start, extent;
  /// What its accesses are known to cover so far. Later ones are read so as to stay close to that.
  Polynomial low, high;
};

/// A field while its accesses are being read.
struct Layout {
  const Nests &nests;
  Field *field;
  Path path;
  int64_t cellBytes;
  llvm::SmallVector<Axis, 3> axes;
  /// For each level, the bytes that no axis accounts for, such as the offset of a member.
  llvm::SmallVector<Polynomial, 3> residues;
  /// Its first access is under a guard, so the axes may start and end a little off.
  bool isRough = false;
  bool isWritten = false;
  /// Sizes that very likely equal one of its own, as `b.n` does if it bounds a row of `a.n + 2`.
  llvm::MapVector<Ex, Ex> likeSizes;
};

struct Fit {
  std::vector<Polynomial> subscripts;
  int64_t cost;

  /// Of two that cost the same, the one that stays clear of column -1 is the likelier.
  bool beats(const Fit &other) const {
    auto strays = [](const Fit &fit) { return fit.subscripts.back().constant().value_or(0) < 0; };
    return std::pair(cost, strays(*this)) < std::pair(other.cost, strays(other));
  }
};

/// The likeliest subscripts for a path whose moving parts are known; nothing if it must belong to
/// another field.
std::optional<Fit> fitTo(const Layout &layout, const Path &path, llvm::ArrayRef<Polynomial> moving);
/// Notes that the field has cells at these subscripts.
void widen(Layout &layout, llvm::ArrayRef<Polynomial> subscripts);
/// The number that a distance within a field most likely is, if it does not grow with the field.
std::optional<int64_t> estimate(const Layout &layout, const Polynomial &distance);
/// Whether a symbol says where one of the axes starts or ends.
bool bounds(const Layout &layout, Ex symbol);
/// How far a counter in this subscript moves along its axis, or 1 if none does.
Polynomial extentAlong(const Nests &nests, const Polynomial &subscript);

bool varies(Ex symbol);
llvm::SmallVector<Ex> movingSymbolsOf(const Polynomial &value);
Polynomial fixedPart(const Polynomial &offset);
Polynomial magnitude(const Polynomial &value);
/// The ratio, if it is a whole number up to `largestMultiple`, and not zero.
std::optional<int64_t> smallMultiple(const Polynomial &value, const Polynomial &unit);
bool mentions(const Polynomial &value, Ex symbol);
/// The symbol, if the value is one symbol plus a constant; or null.
Ex soleSymbolOf(const Polynomial &value);

} // namespace tessera::lift
