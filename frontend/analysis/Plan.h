// The result of lifting: sweeps over fields, and what must be checked before they may run.
#pragma once

#include "frontend/analysis/Trace.h"

#include "llvm/ADT/MapVector.h"

namespace tessera::lift {

constexpr size_t mostSweeps = 512, mostFields = 512;
/// In cells along one dimension. It keeps the skews of tiles far from overflowing.
constexpr uint64_t longestRadius = 1 << 30;

/// The counters that a value ranges over, outermost first.
using Counters = llvm::SmallVector<Ex, 4>;

/// The kernel may run only if `fails` holds for no value of the counters.
struct Check {
  Ex fails;
  Counters counters;
  Place where;
  std::string reason;
};

/// One grid, or several that take turns.
struct Field {
  llvm::Type *cell;
  /// The first `tables` dimensions go through tables of pointers.
  unsigned tables = 0;
  std::vector<Polynomial> strides;
  std::vector<Polynomial> tableOffsets;
  /// The address of cell zero of each buffer.
  std::vector<Ex> origins;
  std::vector<std::string> names;
  bool written = false;
  /// For a table of values that change from step to step: its index in `Plan::series`.
  std::optional<unsigned> series;

  unsigned rank() const { return strides.size(); }
};

/// A read or a write of one cell, where `mask` holds.
struct Access {
  /// The `Read` that it gives, or null for a write of `value`.
  Ex read = nullptr, value = nullptr;
  Ex address = nullptr, mask = nullptr;
  Place where = nullptr;
  bool isMove = false;

  Field *field = nullptr;
  /// On step t it is in buffer (t + turn) modulo the number of buffers.
  unsigned turn = 0;
  std::vector<Polynomial> subscripts;

  bool writes() const { return !read; }
};

struct Sweep {
  struct Dimension {
    Ex counter;
    /// The coordinate is `start + counter`, or `start - counter` if `reversed`.
    Polynomial start;
    bool reversed = false;
    /// The source goes from the counter's last value to its first.
    bool descends = false;
  };

  Place where = nullptr;
  llvm::SmallVector<Dimension, 3> dimensions;
  /// The same at every point.
  Ex condition = nullptr;
  /// In the source's order, except that read-only cells come first.
  std::vector<Access> accesses;
  std::vector<Carried> carried;
  std::vector<Check> checks;
  bool ordered = false;
  /// The source visits the points in some order other than the lexicographic one.
  bool reordered = false;
  bool isShared = false;
  /// The loops around it in the source. Sweeps that share some ran in step along those.
  Counters sourceCounters;

  Counters counters() const;
  bool onlyChecks() const { return accesses.empty() && carried.empty(); }
  /// Every expression in the sweep.
  llvm::SmallVector<Ex *> expressions();
  void rewrite(Rewriter &rewriter);
  void rewrite(Rewriter &&rewriter) { rewrite(rewriter); }
};

struct Plan {
  explicit Plan(Trace &trace) : trace(trace), pool(trace.pool) {}

  Trace &trace;
  ExprPool &pool;
  std::deque<Field> fields;
  std::vector<Sweep> sweeps;
  /// Those outside any sweep.
  std::vector<Check> checks;
  /// Each counter of a sweep runs from 0 up to its extent, which is known on entry.
  llvm::DenseMap<Ex, Polynomial> extents;
  /// Values that change from step to step and do not depend on any cell that is written.
  std::vector<Ex> series;

  /// The rest is for a time loop.
  Ex step = nullptr;
  /// Sizes that might change from step to step, and that a check shows to keep these values.
  llvm::MapVector<Ex, Ex> steady;
  /// Its variables that depend on cells, and so belong to the kernel.
  std::vector<Carried> carriedData;
  /// Their next values as the kernel computes them, with the help of the series.
  std::vector<Ex> kernelNexts;
  /// A step does its work if `works` holds, and is followed by another if `goesOn` holds. Neither
  /// depends on any cell.
  Ex entered = nullptr, works = nullptr, goesOn = nullptr;
  /// What the kernel itself tests after each step.
  Ex kernelGoesOn = nullptr;
  /// The whole test after a step that did its work.
  Ex again = nullptr;

  /// The values that the kernel returns, as they were in its last step.
  llvm::SetVector<Ex> results;

  /// Whether a value depends on cells that the code writes.
  bool isData(Ex expr) const;
  /// Whether a value is the same at all points of one step, and is not data.
  bool isPerStep(Ex expr) const;
  /// Whether the cells decide when the time loop ends.
  bool stopsItself() const { return step && kernelGoesOn != pool.truth(true); }
  Rewriter steadier() const;
  /// Replaces one size by another in all sweeps. The caller adds the check.
  void assumeEqual(Ex replaced, Ex kept);
  const Carried *timeVariable(Ex variable) const;
  /// The counters of a sweep, after that of the time loop.
  Counters countersOf(const Sweep &sweep) const;
  bool refuse(Refusal::Reason reason, Place where, const llvm::Twine &subject = "") {
    return trace.verdict.refuse(reason, where, subject);
  }
  void require(Sweep &sweep, llvm::ArrayRef<RangeNeed> needs, Ex mask);
};

/// Runs the steps below. False after a refusal.
bool makePlan(Plan &plan);

/// Splits the time loop's tests and variables into those that depend on cells and the rest.
bool analyseTimeLoop(Plan &plan, Statements &body);
/// Cuts the body into perfect nests, and makes each a box.
bool findSweeps(Plan &plan, const Statements &body);
/// Rewrites wrapped and chosen subscripts and tests of the position into plain forms.
void simplifyAccesses(Plan &plan);
/// Recovers the arrays, their strides and each access's subscripts from the addresses.
bool findFields(Plan &plan);
/// Chooses coordinates in which as many subscripts as possible are a coordinate plus a constant.
void alignCoordinates(Plan &plan);
/// Decides which sweeps are ordered, and checks that splitting or reordering the others was right.
bool analyseDependences(Plan &plan);
/// Cuts a sweep that fills walls on several axes into one for each.
void separateWalls(Plan &plan);
/// Replaces what changes from step to step, other than the step number, by tables.
bool tabulateSteps(Plan &plan);

/// Adds an access for each read-only cell that the kernel needs.
void listReadOnlyCells(Plan &plan, Sweep &sweep);
/// Splits a counter into a row and a column, for rows of `inner` cells. Its zero is cell `start`.
void splitCounter(Plan &plan, Sweep &sweep, Ex counter, const Polynomial &inner,
                  const Polynomial &start = 0);

} // namespace tessera::lift
