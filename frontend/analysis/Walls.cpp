// One loop often fills the walls on several axes. Its point i is then in row i and in column i at
// once, which no tile could hold. So each run of walls along the same axes becomes a sweep.
#include "frontend/analysis/Grids.h"

using namespace llvm;

namespace tessera::lift {

/// For each subscript, the counter that it follows, or null.
static Counters axesOf(const Sweep &sweep, const Access &access) {
  Counters axes;
  for (const Polynomial &subscript : access.subscripts) {
    Counters moving = filter_to_vector<4>(
        sweep.counters(), [&](Ex counter) { return subscript.coefficientOf(counter) != 0; });
    axes.push_back(moving.empty() ? nullptr : moving[0]);
  }
  return axes;
}

/// The reads that these accesses make or need.
static DenseSet<Ex> readsBehind(ArrayRef<Access> accesses) {
  SmallVector<Ex> roots;
  for (const Access &access : accesses)
    append_range(roots, ArrayRef{access.read, access.value, access.address, access.mask});
  DenseSet<Ex> reads;
  walk(roots, [&](Ex part) {
    if (part->kind == Expr::Read)
      reads.insert(part);
    return true;
  });
  return reads;
}

/// Moves the first run of walls into a sweep of its own. Since no point depends on another, that is
/// right wherever no cell that was read before the cut is used after it.
static std::optional<Sweep> takeFirstWalls(Sweep &sweep) {
  ArrayRef<Access> all = sweep.accesses;
  auto isReadOnly = [](const Access &access) { return access.read && !access.read->code; };
  const Access *first = find_if(all, std::mem_fn(&Access::writes));
  if (sweep.ordered || !sweep.carried.empty() || first == all.end() ||
      sweep.dimensions.size() >= first->subscripts.size())
    return std::nullopt;
  const Access *cut = std::find_if(first, all.end(), [&](const Access &access) {
    return access.writes() && access.subscripts.size() == first->subscripts.size() &&
           axesOf(sweep, access) != axesOf(sweep, *first);
  });
  if (cut == all.end())
    return std::nullopt;
  while (!cut[-1].writes())
    --cut;
  ArrayRef<Access> shared = all.take_while(isReadOnly), head(shared.end(), cut),
                   tail(cut, all.end());
  DenseSet<Ex> usedLater = readsBehind(tail);
  if (any_of(head, [&](const Access &access) { return usedLater.contains(access.read); }))
    return std::nullopt;

  auto withReadOnlyCells = [&](ArrayRef<Access> own) {
    DenseSet<Ex> used = readsBehind(own);
    std::vector<Access> accesses;
    copy_if(shared, std::back_inserter(accesses),
            [&](const Access &access) { return used.contains(access.read); });
    append_range(accesses, own);
    return accesses;
  };
  Sweep walls = sweep;
  walls.accesses = withReadOnlyCells(head);
  sweep.accesses = withReadOnlyCells(tail);
  sweep.checks.clear();
  return walls;
}

void separateWalls(Grids &grids) {
  std::vector<Sweep> sweeps;
  for (Sweep &sweep : grids.sweeps) {
    while (std::optional<Sweep> walls = takeFirstWalls(sweep))
      sweeps.push_back(std::move(*walls));
    sweeps.push_back(std::move(sweep));
  }
  grids.sweeps = std::move(sweeps);
}

} // namespace tessera::lift
