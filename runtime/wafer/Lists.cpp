#include "runtime/wafer/Lists.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

namespace tessera::runtime {

using Block = std::pair<int64_t, int64_t>;

void measureItems(Call &call) {
  call.items.clear();
  for (const Kernel::List &list : call.kernel.lists) {
    std::vector<Extent> &extents = call.items.emplace_back();
    int64_t &item = call.variables["item"], end = call(list.items.upper);
    for (item = call(list.items.lower); item < end; ++item) {
      for (auto [formulas, along] : llvm::zip(list.cells, extents.emplace_back())) {
        for (auto [number, formula] : llvm::enumerate(formulas)) {
          int64_t cell = call(formula);
          along = {number ? std::min(along.first, cell) : cell,
                   number ? std::max(along.second, cell) : cell};
        }
      }
    }
  }
}

/// Calls `visit(item, block, span)` for each block in the span of each item. PEs clamp subscripts
/// to the grid, and so does this.
template <class Visit>
static void forEachVisit(const Call &call, size_t list, Visit visit) {
  std::array origin{call("origin_x"), call("origin_y")}, extent{call("extent_x"), call("extent_y")};
  std::array block{call("block_x"), call("block_y")};
  for (auto [item, cells] : llvm::enumerate(call.items[list])) {
    Extent span = cells;
    for (auto [axis, along] : llvm::enumerate(span))
      for (int64_t *end : {&along.first, &along.second})
        *end = (std::clamp(*end, origin[axis], origin[axis] + extent[axis] - 1) - origin[axis]) /
               block[axis];
    for (int64_t x = span[0].first; x <= span[0].second; ++x)
      for (int64_t y = span[1].first; y <= span[1].second; ++y)
        visit(static_cast<int64_t>(item), Block(x, y), span);
  }
}

static std::string slotsName(size_t list) { return "slots_" + std::to_string(list); }

void countSlots(Call &call) {
  for (size_t list = 0; list < call.items.size(); ++list) {
    llvm::DenseMap<Block, int64_t> counts;
    int64_t most = 1;
    forEachVisit(call, list, [&](int64_t, Block block, const Extent &) {
      most = std::max(most, ++counts[block]);
    });
    call.variables[slotsName(list)] = most;
  }
}

Block blockOfPe(int64_t pe, int64_t width, bool folds) {
  int64_t x = pe % width, y = pe / width;
  return folds ? Block(y * width + (y % 2 ? width - 1 - x : x), 0) : Block(x, y);
}

DealtList::DealtList(const Call &call, size_t number)
    : firstItem(call(call.kernel.lists[number].items.lower)), itemsOfPe(call("pes")) {
  bool spans = call.kernel.lists[number].spans;
  int64_t width = call("width"), each = spans ? 5 : 1, size = 1 + each * call(slotsName(number));
  image.resize(itemsOfPe.size() * size);
  forEachVisit(call, number, [&](int64_t item, Block block, const Extent &span) {
    // Winding through the rows is its own inverse.
    int64_t pe = call.kernel.folds ? blockOfPe(block.first, width, true).first
                                   : block.second * width + block.first;
    std::array words{item, span[0].first, span[0].second, span[1].first, span[1].second};
    uint32_t &count = image[pe * size];
    std::copy_n(words.begin(), each, &count + 1 + each * count);
    ++count;
    itemsOfPe[pe].push_back(item);
  });
}

} // namespace tessera::runtime
