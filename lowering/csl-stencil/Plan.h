// Where a kernel's cells live on the wafer, and which PE visits which point.
#pragma once

#include "lowering/csl-stencil/CslStencil.h"
#include "lowering/csl-stencil/Formula.h"
#include "lowering/stencil/Analysis.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

#include <array>
#include <deque>

namespace tessera::csl_stencil {

/// A subscript that is the same at every point and step. The base is null for a constant.
struct Position {
  mlir::Value base;
  int64_t offset = 0;

  static Position of(mlir::Value index, int64_t offset = 0);
  bool operator==(const Position &) const = default;
};

/// Whether two accesses of one point of a sweep might touch the same cell.
bool mayAlias(const stencil::Access &first, const stencil::Access &second);
bool haveSameSubscripts(const stencil::Access &first, const stencil::Access &second);

unsigned wordsInCell(mlir::Value field);

/// The cells beyond a block's two ends.
struct Halo {
  int64_t below = 0, above = 0;

  void reach(int64_t shift) {
    below = std::max(below, -shift);
    above = std::max(above, shift);
  }
};

/// What a PE holds of one dimension of a field.
struct Dim {
  enum Kind : uint8_t {
    Whole,  // all of it
    OnAxis, // its block of `axis`, and the halo
    Slice,  // only the cell `at`
    Steps,  // the cells `step + at.offset`, for the steps of one piece of the time loop
    Items,  // the cells `item + at.offset`, for this PE's items of the list number `axis`
  };
  Kind kind = Whole;
  unsigned axis = 0;
  /// For a `Slice`; or, if the launcher wraps the halo round `period`, where the torus starts.
  Position at;
  mlir::Value period;
  Halo halo;

  bool crossesFabric() const { return kind == OnAxis && axis < fabricAxes; }
};

/// The storage of buffers that swap with each other. Those that the kernel writes have one layout.
/// The others get a copy for each way in which they are read, with halos that the launcher fills.
struct Layout {
  llvm::SmallVector<mlir::Value, 3> buffers;
  llvm::SmallVector<Dim, 3> dims;
  bool written = false;
  /// Written by one op and never read, so that PEs need not agree on it.
  bool isRecord = false;

  std::optional<unsigned> dimOn(unsigned axis) const;
  bool followsSteps() const {
    return llvm::any_of(dims, [](const Dim &dim) { return dim.kind == Dim::Steps; });
  }
};

/// Which PEs along one axis visit a point of a sweep.
struct Placement {
  enum Kind : uint8_t {
    Everywhere,
    Follows, // the owner of the cell `coordinate + at.offset`
    At,      // the owner of the cell `at`
  };
  Kind kind = Everywhere;
  unsigned coordinate = 0;
  Position at;
};

struct AccessPlan {
  stencil::Access access;
  Layout *layout = nullptr;
  /// The halves of a pair are in buffers of their own, and an op has a plan for each.
  unsigned word = 0;
  /// For each dimension on an axis, the distance from the cell that places the point.
  std::array<std::optional<int64_t>, 3> shifts;

  /// Whether the dimension's subscript is fixed, and far from the PE that needs the cell.
  bool isFetched(unsigned dim) const { return layout->dims[dim].crossesFabric() && !shifts[dim]; }
  /// The distance along an axis over which a halo has to be brought up to date.
  int64_t exchangedShift(unsigned axis) const;
};

struct SweepPlan {
  /// Every PE visits every point in order, and the owner of each cell that is read broadcasts it.
  /// That can run anything, and is for lists of sources and receivers and for thin sweeps.
  bool serial = false;
  /// Of a serial sweep whose points the launcher deals out, the number of its `List`.
  std::optional<unsigned> list;
  std::array<Placement, axisCount> placements;
  llvm::SmallVector<AccessPlan> accesses;
  /// One for each carried scalar, if PEs each compute a part.
  llvm::SmallVector<stencil::Reduction> reductions;

  bool exchanges() const;
};

/// A sweep whose first coordinate counts items, such as receivers. Only the PEs in the smallest
/// rectangle that holds an item's cells visit it.
struct List {
  stencil::SweepOp sweep;
  /// For each axis of the fabric, the subscripts that `item` has along it.
  std::array<llvm::SmallVector<Formula, 2>, fabricAxes> cells;

  /// Whether an item's cells may be on several PEs.
  bool spans() const { return cells[0].size() > 1 || cells[1].size() > 1; }
  /// A PE's buffer holds the number of its items, then so many words for each: the item less the
  /// first one, and if it spans, the first and last PE along x and along y.
  unsigned wordsForEach() const { return spans() ? 1 + 2 * fabricAxes : 1; }
};

struct Torus {
  mlir::Value period;
  int64_t origin;
  bool operator==(const Torus &) const = default;
};

struct Plan {
  /// Reports what the wafer cannot run.
  static std::unique_ptr<Plan> of(mlir::func::FuncOp kernel);

  unsigned rank = 0;
  std::deque<Layout> layouts;
  llvm::MapVector<mlir::Operation *, SweepPlan> sweeps;
  /// For each axis, the tori on which written fields are read. The grid must be each of them.
  std::array<llvm::SmallVector<Torus, 1>, axisCount> tori;
  /// Whether PEs that hold one column each can do without halos, and use columns as they arrive.
  bool canStream = false;

  llvm::SmallVector<List, 2> lists;
  /// The time loop, if it is launched in pieces so that PEs need not hold the cells of all steps.
  stencil::LoopOp loopInPieces;

  bool isPeriodic(unsigned axis) const { return !tori[axis].empty(); }
};

} // namespace tessera::csl_stencil
