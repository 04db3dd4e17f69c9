#include "frontend/analysis/Layout.h"

using namespace llvm;

namespace tessera::lift {

/// What a margin counts for if only the running program knows it.
constexpr int64_t typicalMargin = 3;

bool varies(Ex symbol) { return !symbol->isInvariant(); }
SmallVector<Ex> movingSymbolsOf(const Polynomial &value) {
  return filter_to_vector(value.symbols(), varies);
}
Polynomial fixedPart(const Polynomial &offset) { return offset - offset.termsWith(varies); }

Polynomial magnitude(const Polynomial &value) {
  return !value.terms().empty() && value.terms().begin()->second < 0 ? value * -1 : value;
}

std::optional<int64_t> smallMultiple(const Polynomial &value, const Polynomial &unit) {
  std::optional<int64_t> ratio = value.exactQuotient(unit).value_or(Polynomial(0)).constant();
  return ratio && *ratio != 0 && std::abs(*ratio) <= largestMultiple ? ratio : std::nullopt;
}

bool mentions(const Polynomial &value, Ex symbol) { return is_contained(value.symbols(), symbol); }

Ex soleSymbolOf(const Polynomial &value) {
  SmallVector<Ex> symbols = value.symbols();
  return symbols.size() == 1 && value.symbolicPart() == Polynomial::symbol(symbols[0]) ? symbols[0]
                                                                                       : nullptr;
}

Polynomial extentAlong(const Nests &nests, const Polynomial &subscript) {
  for (Ex symbol : movingSymbolsOf(subscript)) {
    if (symbol->kind == Expr::Wrap)
      return polynomialOf(nests.pool, (*symbol)[1]);
    if (auto known = nests.extents.find(symbol); known != nests.extents.end())
      return known->second;
  }
  return 1;
}

bool bounds(const Layout &layout, Ex symbol) {
  return any_of(layout.axes, [&](const Axis &axis) {
    return mentions(axis.start, symbol) || mentions(axis.extent, symbol);
  });
}

/// Whether a symbol is the width of a halo: it never lengthens an axis, and it shortens one or
/// moves its start. What only moves the start of the rows is the place of a component.
static bool isMargin(const Layout &layout, Ex symbol) {
  bool shortens = false, movesRows = false, movesOthers = false;
  for (const Axis &axis : layout.axes) {
    Polynomial length = axis.extent.coefficientOf(symbol);
    if (length.constantTerm() > 0)
      return false;
    shortens |= length.constant().value_or(0) < 0;
    bool isRow = &axis == &layout.axes.back() && layout.axes.size() > layout.path.offsets.size();
    (isRow ? movesRows : movesOthers) |= axis.start.coefficientOf(symbol).constant().value_or(0);
  }
  bool padsRows = any_of(layout.axes, [&](const Axis &a) { return mentions(a.stride, symbol); });
  return shortens || movesOthers || (movesRows && padsRows);
}

std::optional<int64_t> estimate(const Layout &layout, const Polynomial &distance) {
  return distance
      .substitute([&](Ex symbol) {
        Ex like = layout.likeSizes.lookup(symbol);
        return isMargin(layout, symbol) ? typicalMargin : Polynomial::symbol(like ? like : symbol);
      })
      .constant();
}

namespace {

/// How far a range of subscripts reaches past each end of an axis, where that is known.
struct Excess {
  std::optional<int64_t> below, above;
};
Excess excessOf(const Layout &layout, const Axis &axis, const Polynomial &subscript) {
  Polynomial moving = subscript.termsWith(varies), extent = extentAlong(layout.nests, moving);
  Polynomial lowest =
      magnitude(moving) == moving ? subscript - moving : subscript - moving - extent + 1;
  return {estimate(layout, axis.low - lowest), estimate(layout, lowest + extent - axis.high)};
}

/// Whether a subscript starts outside its row, in an array whose rows start near its pointer.
/// That is seldom meant, however well it suits the accesses so far.
bool missesItsRow(const Layout &layout, size_t index, const Polynomial &subscript) {
  const Axis &axis = layout.axes[index];
  if (index == 0 || layout.axes[index - 1].level != axis.level)
    return false;
  Polynomial pitch = layout.axes[index - 1].stride.quotient(axis.stride);
  int64_t nearStart = std::min(nearby, pitch.constant().value_or(INT64_MAX) / 4);
  Polynomial moving = subscript.termsWith(varies);
  if (axis.start.constant().value_or(INT64_MAX) > nearStart || magnitude(moving) != moving)
    return false;
  bool isBeyond = (subscript - moving - pitch).constant().value_or(-1) >= 0;
  // A single column may be a ghost, which exact axes tell better than the pointer does.
  return moving != 0 ? isBeyond
                     : layout.isRough && (isBeyond || subscript.constant().value_or(0) < 0);
}

/// Whether a box so far off overlaps the field's own, or lies in the rim that the loop leaves. As
/// a second field on a written array, it would fail the check on entry.
bool isDistantNeighbour(const Layout &layout, const Axis &axis, int64_t distance) {
  int64_t constant = axis.extent.constantTerm();
  return (axis.extent.constant() ? distance < constant : distance <= -constant) && layout.isWritten;
}

/// How unlikely a subscript is on an axis; nothing if it must belong to another field.
std::optional<int64_t> costOf(const Layout &layout, size_t index, const Polynomial &subscript) {
  const Axis &axis = layout.axes[index];
  auto [below, above] = excessOf(layout, axis, subscript);
  int64_t growth =
      std::max<int64_t>(below.value_or(0), 0) + std::max<int64_t>(above.value_or(0), 0);
  Polynomial extent = extentAlong(layout.nests, subscript);
  bool isWhole =
      extent != 1 && std::abs(estimate(layout, extent - axis.extent).value_or(INT32_MAX)) <= nearby;
  // A whole box that is far off is another component, unless it is just a row away in a flat
  // loop.
  if (!below && !above)
    return isWhole && (fixedPart(subscript) - axis.start).degree() >= extent.degree()
               ? std::nullopt
               : std::optional(unknownCost +
                               nearby *
                                   int64_t(fixedPart(subscript).symbolicPart().terms().size()));
  if ((growth > nearby && !isDistantNeighbour(layout, axis, growth)) ||
      (isWhole && extent.constant() && growth >= *extent.constant()))
    return isWhole ? std::nullopt : std::optional(unknownCost + std::min(growth, unknownCost));
  if (index == 0 || layout.axes[index - 1].level != axis.level)
    return growth;
  Polynomial width = axis.high - axis.low + growth;
  int64_t overflow =
      estimate(layout, width - layout.axes[index - 1].stride.quotient(axis.stride)).value_or(0);
  return growth + 4 * std::clamp<int64_t>(overflow, 0, growth);
}

/// The cheapest way to spread `rest` over the axes from this one on.
std::optional<Fit> spread(const Layout &layout, const Path &path, ArrayRef<Polynomial> moving,
                          size_t index, Polynomial rest) {
  bool startsLevel = index == layout.axes.size() || index == 0 ||
                     layout.axes[index].level != layout.axes[index - 1].level;
  if (startsLevel && rest != 0)
    return std::nullopt;
  if (index == layout.axes.size())
    return Fit{{}, 0};
  const Axis &axis = layout.axes[index];
  if (startsLevel)
    rest = fixedPart(path.offsets[axis.level]) - layout.residues[axis.level];
  // Relative to the first access, so that what both have in common cancels.
  Polynomial common = 0;
  for (const Axis &inner : drop_begin(layout.axes, index))
    if (inner.level == axis.level)
      common = common + inner.start * inner.stride;
  std::optional<Fit> best;
  for (int64_t adjustment : {0, -1, 1}) {
    Polynomial start = axis.start + (rest - common).quotient(axis.stride) + adjustment;
    std::optional<int64_t> cost = costOf(layout, index, moving[index] + start);
    std::optional<Fit> fit =
        cost ? spread(layout, path, moving, index + 1, rest - start * axis.stride) : std::nullopt;
    if (!fit)
      continue;
    fit->subscripts.insert(fit->subscripts.begin(), moving[index] + start);
    fit->cost += *cost + nearby * missesItsRow(layout, index, moving[index] + start);
    if (!best || fit->beats(*best))
      best = fit;
  }
  return best;
}

} // namespace

std::optional<Fit> fitTo(const Layout &layout, const Path &path, ArrayRef<Polynomial> moving) {
  return spread(layout, path, moving, 0, 0);
}

void widen(Layout &layout, ArrayRef<Polynomial> subscripts) {
  for (auto [axis, subscript] : zip(layout.axes, subscripts)) {
    auto [below, above] = excessOf(layout, axis, subscript);
    axis.low = axis.low - std::max<int64_t>(below.value_or(0), 0);
    axis.high = axis.high + std::max<int64_t>(above.value_or(0), 0);
  }
}

} // namespace tessera::lift
