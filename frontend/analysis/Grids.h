// The third step: each access is a field and its subscripts.
#pragma once

#include "frontend/analysis/Nests.h"

namespace tessera::lift {

constexpr size_t mostFields = 512;
/// In cells along one dimension. It keeps the skews of tiles far from overflowing.
constexpr uint64_t longestRadius = 1 << 30;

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

struct Grids : Nests {
  explicit Grids(Nests nests) : Nests(std::move(nests)) {}

  std::deque<Field> fields;
};

/// Recovers the arrays, their strides and each access's subscripts from the addresses.
std::optional<Grids> findFields(Nests nests);
/// Decides which sweeps are ordered, and checks that splitting or reordering the others was right.
bool analyseDependences(Grids &grids);
/// Cuts a sweep that fills walls on several axes into one for each.
void separateWalls(Grids &grids);
/// Chooses coordinates in which as many subscripts as possible are a coordinate plus a constant.
void alignCoordinates(Grids &grids);

} // namespace tessera::lift
