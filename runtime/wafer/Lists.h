// Deals out the items of lists, such as receivers, to the PEs that hold their cells.
#pragma once

#include "runtime/wafer/Formula.h"

namespace tessera::runtime {

/// Finds the cells of each item, which don't depend on the mapping.
void measureItems(Call &call);
/// Sets the variable `slots_N` of each list for the call's mapping.
void countSlots(Call &call);

/// The numbers of the PE's block along x and y. PEs are counted row by row.
std::pair<int64_t, int64_t> blockOfPe(int64_t pe, int64_t width, bool folds);

struct DealtList {
  DealtList(const Call &call, size_t number);

  int64_t firstItem;
  /// For each PE, its items less the first one, in rising order.
  std::vector<std::vector<int64_t>> itemsOfPe;
  /// The words of the list's buffer on all PEs.
  std::vector<uint32_t> image;
};

} // namespace tessera::runtime
