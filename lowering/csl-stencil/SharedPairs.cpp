#include "lowering/csl-stencil/SharedPairs.h"

#include <map>

using namespace mlir;

namespace tessera::csl_stencil {

/// Lengthening the rows by more than this can cost more than an operation saves.
constexpr int64_t longestSpread = 8;
/// The search is quadratic, so it looks at no more terms than this.
constexpr size_t mostTerms = 128;

WindowOp shiftedWindowOf(const Term &term) {
  auto access = term.value.getDefiningOp<AccessOp>();
  WindowOp window = access ? windowOf(access.getWindow()) : nullptr;
  return window && window.getOffset() ? window : nullptr;
}

static std::optional<SharedPairs> measure(ArrayRef<Term> terms,
                                          ArrayRef<std::pair<unsigned, unsigned>> candidates) {
  SharedPairs found;
  DenseSet<unsigned> used;
  for (auto [first, second] : candidates) {
    if (used.contains(first) || used.contains(second))
      continue;
    used.insert_range(std::array{first, second});
    found.pairs.emplace_back(first, second);
  }
  size_t rank = shiftedWindowOf(terms[candidates[0].first]).getCounts().size();
  // With a block that is one cell thick, the sum of pairs has this many times its rows.
  size_t rows = 1;
  for (size_t dim = 0; dim < rank; ++dim) {
    auto offsets = llvm::map_to_vector(found.pairs, [&](auto pair) {
      return (*shiftedWindowOf(terms[pair.first]).getOffset())[dim];
    });
    found.least.push_back(*llvm::min_element(offsets));
    found.spread.push_back(*llvm::max_element(offsets) - found.least.back());
    rows *= dim + 1 < rank ? found.spread.back() + 1 : 1;
  }
  // The sum takes a buffer of its own, and memory is short in three dimensions.
  size_t fewestPairs = std::max<size_t>(rows, rank == 3 ? 3 : 2);
  if (found.pairs.size() < fewestPairs || found.spread.back() > longestSpread)
    return std::nullopt;
  return found;
}

std::optional<SharedPairs> findSharedPairs(ArrayRef<Term> terms) {
  terms = terms.take_front(mostTerms);
  // By the first term that has the buffer, and the step from one cell to the other.
  std::map<std::pair<unsigned, Offset>, SmallVector<std::pair<unsigned, unsigned>>> candidates;
  for (auto [first, one] : llvm::enumerate(terms)) {
    WindowOp from = shiftedWindowOf(one);
    if (!from)
      continue;
    std::optional<unsigned> family;
    for (auto [second, other] : llvm::enumerate(terms)) {
      WindowOp to = shiftedWindowOf(other);
      if (!to || to.getBuffer() != from.getBuffer() || to.getPitches() != from.getPitches())
        continue;
      family = family.value_or(second);
      Offset step;
      for (auto [start, end] : llvm::zip(*from.getOffset(), *to.getOffset()))
        step.push_back(end - start);
      if (one.negative == other.negative && step > Offset(step.size(), 0))
        candidates[{*family, step}].emplace_back(first, second);
    }
  }
  std::optional<SharedPairs> best;
  for (const auto &[key, pairs] : candidates)
    if (std::optional<SharedPairs> found = measure(terms, pairs))
      if (!best || found->pairs.size() > best->pairs.size())
        best = found;
  return best;
}

} // namespace tessera::csl_stencil
