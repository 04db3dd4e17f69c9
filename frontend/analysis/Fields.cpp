// Recovers fields and subscripts from addresses.
//
// An address has many readings: `n - 1` is the last cell of row 0, or cell -1 of row 1. Any of them
// gives the right address, so the choices here affect only whether the checks on entry pass. Those
// require that fields do not overlap, and that no row runs into the next.
#include "frontend/analysis/Plan.h"
#include "frontend/analysis/Rotation.h"

using namespace llvm;

namespace tessera::lift {
namespace {

/// No halo is wider, and a coefficient up to this multiple of a stride moves along the same axis.
constexpr int64_t nearby = 16, largestMultiple = 4;
/// A reading costs the cells by which it widens its field. This is for an unknown number of them.
constexpr int64_t unknownCost = 1000;
/// What a margin counts for if only the running program knows it.
constexpr int64_t typicalMargin = 3;

/// An address as a root pointer, an offset into each table on the way, and one to the cell.
struct Path {
  /// The root on each step of its period, and what tells roots apart.
  std::vector<Ex> roots;
  std::vector<Polynomial> keys;
  SmallVector<Polynomial, 3> offsets;
};

struct Axis {
  unsigned level;
  Polynomial stride;
  /// What the field's first access covers.
  Polynomial start, extent;
  /// What its accesses are known to cover so far. Later ones are read so as to stay close to that.
  Polynomial low, high;
};

struct Layout {
  Field *field;
  Path path;
  int64_t cellBytes;
  SmallVector<Axis, 3> axes;
  /// For each level, the bytes that no axis accounts for, such as the offset of a member.
  SmallVector<Polynomial, 3> residues;
  /// Its first access is under a guard, so the axes may start and end a little off.
  bool isRough = false;
  /// Sizes that very likely equal one of its own, as `b.n` does if it bounds a row of `a.n + 2`.
  MapVector<Ex, Ex> likeSizes;
};

struct Site {
  Sweep *sweep;
  Access *access;
  Path path;
  size_t rank = 0;
};

int64_t cellBytesOf(const Access &access) {
  return divideCeil((access.read ? access.read : access.value)->type->getScalarSizeInBits(), 8);
}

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

/// The symbol, if the value is one symbol plus a constant; or null.
Ex soleSymbolOf(const Polynomial &value) {
  SmallVector<Ex> symbols = value.symbols();
  return symbols.size() == 1 && value.symbolicPart() == Polynomial::symbol(symbols[0]) ? symbols[0]
                                                                                       : nullptr;
}

/// Whether a symbol says where one of the axes starts or ends.
bool bounds(const Layout &layout, Ex symbol) {
  return any_of(layout.axes, [&](const Axis &axis) {
    return mentions(axis.start, symbol) || mentions(axis.extent, symbol);
  });
}

/// Whether a symbol is the width of a halo: it never lengthens an axis, and it shortens one or
/// moves its start. What only moves the start of the rows is the place of a component.
bool isMargin(const Layout &layout, Ex symbol) {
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

/// The number that a distance within a field most likely is, if it does not grow with the field.
std::optional<int64_t> estimate(const Layout &layout, const Polynomial &distance) {
  return distance
      .substitute([&](Ex symbol) {
        Ex like = layout.likeSizes.lookup(symbol);
        return isMargin(layout, symbol) ? typicalMargin : Polynomial::symbol(like ? like : symbol);
      })
      .constant();
}

/// By how many steps `keys` is ahead of `others`, if they are the same cycle.
std::optional<unsigned> turnBetween(ArrayRef<Polynomial> keys, ArrayRef<Polynomial> others) {
  for (unsigned turn = 0; keys.size() == others.size() && turn < keys.size(); ++turn)
    if (all_of(seq(keys.size()),
               [&](size_t i) { return keys[i] == others[(i + turn) % keys.size()]; }))
      return turn;
  return std::nullopt;
}

class FieldFinder {
public:
  explicit FieldFinder(Plan &plan) : plan(plan), pool(plan.pool), rotation(plan) {}

  /// True after a counter was split or a size replaced, which calls for a fresh start.
  bool mustRestart = false;

  bool run() {
    plan.fields.clear();
    for (Sweep &sweep : plan.sweeps) {
      listReadOnlyCells(plan, sweep);
      for (Access &access : sweep.accesses)
        if (!addSite(sweep, access))
          return false;
    }
    assumeDenseRows();
    if (mustRestart)
      return true;
    // The fullest view of an array decides its shape.
    stable_sort(sites, [&](const Site &a, const Site &b) {
      auto merit = [&](const Site &site) {
        return std::pair(site.rank, site.access->mask == pool.truth(true));
      };
      return merit(a) > merit(b);
    });
    return all_of(sites, [&](Site &site) { return place(site) && !mustRestart; }) || mustRestart;
  }

private:
  bool refuse(Refusal::Reason reason, const Site &site) {
    std::string name =
        nameOf(site.path.roots.empty() ? firstValueOf(site.access->address) : site.path.roots[0]);
    return plan.refuse(reason, site.access->where, quotedArray(name));
  }

  Ex firstValueOf(Ex expr) {
    Rewriter first(pool);
    for (const Loop &loop : plan.trace.loops)
      for (const Carried &carried : loop.carried)
        first.replace(carried.variable, first(carried.init));
    return first(expr);
  }

  /// A slot such as `t % 2` picks a buffer, just as a swapped pointer does. In `1 - t % 2`,
  /// the constant is part of the slot, which then goes round the same two buffers.
  Polynomial slotOf(const Polynomial &offset) {
    Polynomial slot =
        offset.termsWith([&](Ex symbol) { return varies(symbol) && rotation.periodOf(symbol); });
    for (Ex symbol : movingSymbolsOf(slot)) {
      Polynomial step = slot.coefficientOf(symbol);
      if (magnitude(step) == step || any_of(step.symbols(), varies) ||
          rotation.periodOf(symbol) != 2)
        continue;
      std::vector<Polynomial> values = rotation.keysOf(symbol, 2);
      slot = slot - step * (values[0] + values[1]).constant().value_or(0);
    }
    return slot;
  }

  /// Reads an address as going through this many tables.
  std::optional<Path> pathOf(const Site &site, unsigned tables) {
    Path path;
    std::vector<RangeNeed> needs;
    Ex pointer = site.access->address;
    for (unsigned level = 0; level <= tables; ++level) {
      if (level && pointer->kind != Expr::Read && pointer->kind != Expr::Load)
        return std::nullopt;
      Ex address = level ? (*pointer)[0] : pointer;
      pointer = baseOf(address);
      path.offsets.insert(path.offsets.begin(),
                          pointer == address ? 0 : polynomialOf(pool, (*address)[1], &needs));
    }
    Polynomial slot = slotOf(path.offsets[0]);
    path.offsets[0] = path.offsets[0] - slot;
    Ex root = pool.make(Expr::Offset, pool.word, {pointer, slot.toExpr(pool)});
    std::optional<std::vector<Ex>> roots = rotation.valuesOf(root);
    if (!roots)
      return std::nullopt;
    path.roots = *roots;
    path.keys = rotation.keysOf(root, roots->size());
    for (size_t period = 1; period < path.keys.size(); ++period)
      if (path.keys.size() % period == 0 &&
          std::equal(path.keys.begin() + period, path.keys.end(), path.keys.begin())) {
        for (size_t step = period; step < path.roots.size(); ++step)
          rotation.requireEqual(path.roots[step], path.roots[step - period]);
        path.roots.resize(period);
        path.keys.resize(period);
      }
    plan.require(*site.sweep, needs, pool.both(site.sweep->condition, site.access->mask));
    return path;
  }

  bool addSite(Sweep &sweep, Access &access) {
    Site site{&sweep, &access};
    unsigned tables = 0;
    for (Ex base = baseOf(access.address); base->kind == Expr::Read && !rotation.periodOf(base);
         base = baseOf((*base)[0]))
      ++tables;
    std::optional<Path> path = tables < 3 ? pathOf(site, tables) : std::nullopt;
    if (!path)
      return refuse(Refusal::MovingArray, site);
    site.path = *path;
    for (const Polynomial &offset : path->offsets) {
      if (any_of(offset.symbols(), [&](Ex symbol) { return plan.isData(symbol); }))
        return refuse(Refusal::IndirectIndex, site);
      if (any_of(offset.terms(), [](const auto &term) { return count_if(term.first, varies) > 1; }))
        return refuse(Refusal::IrregularLayout, site);
      site.rank += coefficientsOf(site, offset).size();
    }
    if (any_of(coefficientsOf(site, path->offsets.back()), [&](const Polynomial &step) {
          return step.constant().value_or(0) % cellBytesOf(access) != 0;
        }))
      return refuse(Refusal::PackedCells, site);
    sites.push_back(site);
    return true;
  }

  /// The distinct steps by which an offset moves, the outermost loop's first.
  SmallVector<Polynomial, 3> coefficientsOf(const Site &site, const Polynomial &offset) {
    SmallVector<Ex> symbols = movingSymbolsOf(offset);
    Counters counters = site.sweep->counters();
    auto depthOf = [&](Ex symbol) {
      return counters.rend() -
             find_if(reverse(counters), [&](Ex counter) { return symbol->uses(counter); });
    };
    stable_sort(symbols, [&](Ex a, Ex b) { return depthOf(a) < depthOf(b); });
    SmallVector<Polynomial, 3> steps;
    for (Ex symbol : symbols)
      if (Polynomial step = magnitude(offset.coefficientOf(symbol)); !is_contained(steps, step))
        steps.push_back(step);
    return steps;
  }

  SmallVector<Polynomial, 3> stridesOf(const Site &site, unsigned level, int64_t cellBytes) {
    SmallVector<Polynomial, 3> strides = coefficientsOf(site, site.path.offsets[level]);
    bool isLast = level + 1 == site.path.offsets.size();
    for (const Site &other : sites) {
      if (other.path.offsets.size() != site.path.offsets.size() ||
          !turnBetween(other.path.keys, site.path.keys))
        continue;
      SmallVector<Polynomial, 3> theirs = coefficientsOf(other, other.path.offsets[level]);
      for (const Polynomial &step : theirs) {
        auto *coarser =
            find_if(strides, [&](const Polynomial &own) { return smallMultiple(own, step); });
        if (coarser != strides.end())
          *coarser = step;
        else if (isLast && strides.size() == 1 && theirs.size() == 1 &&
                 !smallMultiple(step, strides[0]))
          strides.push_back(step); // a row and a column of an array that no sweep covers
      }
    }
    stable_sort(strides, [](const Polynomial &a, const Polynomial &b) {
      return a.degree() != b.degree() ? a.degree() > b.degree() : a.constant() > b.constant();
    });
    strides.erase(unique(strides), strides.end());
    if (isLast ? strides.empty() || !strides.back().constant() : strides.empty())
      strides.push_back(isLast ? cellBytes : 8);
    return strides;
  }

  /// How far a counter in this offset moves along an axis, or 1 if none does.
  Polynomial extentAlong(const Polynomial &subscript) {
    for (Ex symbol : movingSymbolsOf(subscript)) {
      if (symbol->kind == Expr::Wrap)
        return polynomialOf(pool, (*symbol)[1]);
      if (auto known = plan.extents.find(symbol); known != plan.extents.end())
        return known->second;
    }
    return 1;
  }

  /// The part of each subscript that moves.
  std::optional<std::vector<Polynomial>> movingParts(const Layout &layout, const Path &path) {
    std::vector<Polynomial> parts(layout.axes.size());
    for (auto [level, offset] : enumerate(path.offsets))
      for (Ex symbol : movingSymbolsOf(offset)) {
        Polynomial step = offset.coefficientOf(symbol);
        auto axis = find_if(layout.axes, [&](const Axis &a) {
          return a.level == level && smallMultiple(step, a.stride);
        });
        if (axis == layout.axes.end())
          return std::nullopt;
        Polynomial &part = parts[axis - layout.axes.begin()];
        part = part + Polynomial::symbol(symbol) * *smallMultiple(step, axis->stride);
      }
    return parts;
  }

  Layout *newLayout(const Site &site, Type *cell) {
    Layout layout{nullptr, site.path, int64_t(cell->getPrimitiveSizeInBits() / 8)};
    layout.isRough = site.access->mask != pool.truth(true);
    for (auto [level, offset] : enumerate(site.path.offsets)) {
      SmallVector<Polynomial, 3> strides = stridesOf(site, level, layout.cellBytes);
      if (level + 1 < site.path.offsets.size() && strides.size() != 1)
        return nullptr;
      // The lowest cell of a box is near the start of its row, whichever way the loops run.
      Polynomial rest = fixedPart(offset);
      for (Ex symbol : movingSymbolsOf(offset))
        if (Polynomial step = offset.coefficientOf(symbol); magnitude(step) != step)
          rest = rest + step * (extentAlong(Polynomial::symbol(symbol)) - 1);
      for (auto [index, stride] : enumerate(strides)) {
        // A guarded access may start a little before its row.
        Polynomial inner = index + 1 < strides.size() ? strides[index + 1] : 0;
        int64_t slack =
            std::min(nearby / 2 * inner.constant().value_or(0), stride.constant().value_or(0) / 4);
        Polynomial start = (rest + slack).quotient(stride);
        layout.axes.push_back({unsigned(level), stride, start});
        rest = rest - start * stride;
      }
      layout.residues.push_back(rest);
    }
    std::optional<std::vector<Polynomial>> moving = movingParts(layout, site.path);
    if (!moving || layout.axes.size() > 3 ||
        *layout.axes.back().stride.constant() % layout.cellBytes)
      return nullptr;
    for (auto [axis, part] : zip(layout.axes, *moving)) {
      axis.extent = extentAlong(part);
      axis.low = axis.start, axis.high = axis.start + axis.extent;
    }
    for (auto [outer, axis] : zip(layout.axes, drop_begin(layout.axes))) {
      Polynomial pitch = outer.stride.quotient(axis.stride);
      if (outer.level == axis.level && pitch.constantTerm() > 0 && soleSymbolOf(pitch) &&
          soleSymbolOf(axis.extent))
        layout.likeSizes[soleSymbolOf(axis.extent)] = soleSymbolOf(pitch);
    }
    layout.field = &plan.fields.emplace_back(Field{cell, unsigned(site.path.offsets.size() - 1)});
    for (const Axis &axis : layout.axes) {
      layout.field->strides.push_back(axis.stride);
      layout.field->tableOffsets.push_back(
          axis.level < layout.field->tables ? layout.residues[axis.level + 1] : 0);
    }
    for (Ex root : site.path.roots) {
      layout.field->origins.push_back(
          pool.make(Expr::Offset, pool.word, {root, layout.residues[0].toExpr(pool)}));
      // An array that lies in a struct is known by one of its cells. A cell's first byte will not
      // do, since a struct and its first member have the same address.
      Ex inside = pool.integer(site.path.offsets[0].constantTerm() + 1);
      layout.field->names.push_back(nameOf(pool.make(Expr::Offset, pool.word, {root, inside})));
    }
    return &layouts.emplace_back(layout);
  }

  /// How far a range of subscripts reaches past each end of an axis, where that is known.
  struct Excess {
    std::optional<int64_t> below, above;
  };
  Excess excessOf(const Layout &layout, const Axis &axis, const Polynomial &subscript) {
    Polynomial moving = subscript.termsWith(varies), extent = extentAlong(moving);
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
    return (axis.extent.constant() ? distance < constant : distance <= -constant) &&
           isWritten(layout.path);
  }

  /// How unlikely a subscript is on an axis; nothing if it must belong to another field.
  std::optional<int64_t> costOf(const Layout &layout, size_t index, const Polynomial &subscript) {
    const Axis &axis = layout.axes[index];
    auto [below, above] = excessOf(layout, axis, subscript);
    int64_t growth =
        std::max<int64_t>(below.value_or(0), 0) + std::max<int64_t>(above.value_or(0), 0);
    Polynomial extent = extentAlong(subscript);
    bool isWhole = extent != 1 &&
                   std::abs(estimate(layout, extent - axis.extent).value_or(INT32_MAX)) <= nearby;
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

  struct Fit {
    std::vector<Polynomial> subscripts;
    int64_t cost;

    /// Of two that cost the same, the one that stays clear of column -1 is the likelier.
    bool beats(const Fit &other) const {
      auto strays = [](const Fit &fit) { return fit.subscripts.back().constant().value_or(0) < 0; };
      return std::pair(cost, strays(*this)) < std::pair(other.cost, strays(other));
    }
  };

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

  /// A flat index that only the running program knows, such as that of a source, is divided then.
  void divideAtRunTime(const Layout &layout, std::vector<Polynomial> &subscripts) {
    size_t first = layout.field->tables;
    auto isOpaque = [&](Ex symbol) {
      return varies(symbol) ? symbol->kind != Expr::Counter && symbol->kind != Expr::Wrap
                            : !bounds(layout, symbol) &&
                                  !is_contained(make_second_range(layout.likeSizes), symbol);
    };
    if (first + 1 == subscripts.size() || none_of(subscripts.back().symbols(), isOpaque) ||
        any_of(subscripts.back().symbols(), [](Ex s) { return s->kind == Expr::Counter; }) ||
        any_of(drop_end(drop_begin(subscripts, first)),
               [](const Polynomial &s) { return any_of(s.symbols(), varies); }))
      return;
    // In cells, so that the back ends need no wide arithmetic.
    Polynomial unit = layout.axes.back().stride, flat = 0;
    SmallVector<Polynomial, 3> pitches;
    for (size_t i = first; i < subscripts.size(); ++i) {
      pitches.push_back(layout.axes[i].stride.quotient(unit));
      if (pitches.back() * unit != layout.axes[i].stride)
        return;
      flat = flat + subscripts[i] * pitches.back();
    }
    for (size_t i = first; i < subscripts.size(); ++i) {
      const Polynomial &pitch = pitches[i - first];
      subscripts[i] = pitch == 1
                          ? flat
                          : Polynomial::symbol(pool.divide(flat.toExpr(pool), pitch.toExpr(pool)));
      flat = flat - subscripts[i] * pitch;
    }
  }

  /// Replaces a symbol by a value, and checks on entry that the two are equal.
  bool assume(Ex symbol, const Polynomial &value, Place where, StringRef otherwise) {
    Ex kept = value.toExpr(pool), bare = symbol->is(Instruction::SExt) ? (*symbol)[0] : symbol;
    if (findPart(kept, [&](Ex part) { return part == bare; }))
      return false;
    plan.checks.push_back({pool.negate(pool.equal(symbol, kept)), {}, where, otherwise.str()});
    plan.assumeEqual(symbol, kept);
    return mustRestart = true;
  }

  /// The stride along the rows of a view that has a stride of its own for each axis; or null.
  Ex rowStrideOf(const Site &site) {
    SmallVector<Polynomial, 3> steps = coefficientsOf(site, site.path.offsets.back());
    if (steps.size() < 2 || any_of(steps, [](const Polynomial &step) { return step.constant(); }) ||
        steps.back().constantTerm() != 0)
      return nullptr;
    Ex stride = soleSymbolOf(steps.back().quotient(cellBytesOf(*site.access)));
    return any_of(drop_end(steps), [&](const Polynomial &step) { return mentions(step, stride); })
               ? nullptr
               : stride;
  }

  /// A face of a grid looks like such a view, but has its neighbours off the face.
  bool sweepsOverViews(const Sweep &sweep) {
    auto own = make_filter_range(sites, [&](const Site &site) { return site.sweep == &sweep; });
    bool hasRowNeighbours = false;
    for (const Site &a : make_filter_range(own, [&](const Site &s) { return rowStrideOf(s); }))
      for (const Site &b : own) {
        Polynomial gap = a.path.keys == b.path.keys ? a.path.offsets.back() - b.path.offsets.back()
                                                    : Polynomial();
        if (gap.constant().value_or(0) != 0)
          return false;
        hasRowNeighbours |=
            smallMultiple(gap, coefficientsOf(a, a.path.offsets.back()).back()).has_value();
      }
    return hasRowNeighbours;
  }

  /// The views of a stencil nearly always have dense rows.
  void assumeDenseRows() {
    MapVector<Ex, Place> strides;
    for (const Sweep &sweep : plan.sweeps)
      for (const Site &site : sweepsOverViews(sweep) ? ArrayRef(sites) : ArrayRef<Site>())
        if (Ex stride = site.sweep == &sweep ? rowStrideOf(site) : nullptr)
          strides.insert({stride, site.access->where});
    for (auto [stride, where] : strides)
      assume(stride, 1, where, "the cells of a row are not side by side");
  }

  bool isWritten(const Path &path) {
    return any_of(sites, [&](const Site &site) {
      return site.access->writes() && turnBetween(site.path.keys, path.keys);
    });
  }

  /// Whether an offset is made of nothing but its own strides and extents, and so has not moved on
  /// to another grid in the same block of memory.
  bool startsAtRoot(const Polynomial &offset) {
    return all_of(fixedPart(offset).symbols(), [&](Ex symbol) {
      return any_of(movingSymbolsOf(offset), [&](Ex moving) {
        return mentions(offset.coefficientOf(moving), symbol) ||
               mentions(extentAlong(Polynomial::symbol(moving)), symbol);
      });
    });
  }

  /// Code may index one array by its own width here, and by that of a grid like it there, or by one
  /// that it works out again. The width of a variable-length array is a value of its own, even if
  /// two arrays name one variable.
  void unifyStrides(const Site &site, const Layout &layout, const Path &path) {
    const Polynomial &offset = path.offsets.back();
    // As two fields, they would be sure to fail the check for overlap.
    bool mustAgree =
        isWritten(path) && startsAtRoot(offset) && startsAtRoot(layout.path.offsets.back());
    auto isVariable = [](Ex size) {
      return findPart(size, [](Ex part) {
        return part->kind == Expr::Load ||
               (part->kind == Expr::Input && isa<Instruction>(part->value));
      });
    };
    SmallVector<Polynomial, 3> steps = coefficientsOf(site, offset);
    for (const Polynomial &step : steps)
      for (const Axis &axis : layout.axes) {
        if (is_contained(steps, axis.stride) || step.constant() || axis.stride.constant() ||
            any_of(layout.axes, [&](const Axis &a) { return smallMultiple(step, a.stride); }))
          continue;
        Polynomial gap = step - axis.stride;
        SmallVector<Ex> sizes = step.symbols();
        append_range(sizes, axis.stride.symbols());
        for (Ex size : sizes) {
          // The value of this size with which the two agree.
          std::optional<Polynomial> excess = gap.exactQuotient(gap.coefficientOf(size));
          Polynomial value = Polynomial::symbol(size) - excess.value_or(0);
          Ex other = value.constantTerm() == 0 ? soleSymbolOf(value) : nullptr;
          if (excess && !value.constant() &&
              (mustAgree || (other && isVariable(size) && isVariable(other))) &&
              assume(size, value, site.access->where,
                     "an array is indexed by two different widths"))
            return;
        }
      }
  }

  /// One loop over a whole array, such as a copy, becomes a loop over rows and one over columns.
  bool splitsFlatLoop(const Site &site, const Layout &layout, ArrayRef<Polynomial> moving) {
    size_t index =
        find_if(moving, [](const Polynomial &part) { return part != 0; }) - moving.begin();
    if (index == moving.size() || index <= layout.field->tables ||
        site.sweep->dimensions.size() >= 3)
      return false;
    const Axis &axis = layout.axes[index];
    std::optional<Polynomial> row = layout.axes[index - 1].stride.exactQuotient(axis.stride);
    for (Ex counter : site.sweep->counters()) {
      Polynomial extent = plan.extents[counter];
      auto fits = [&](const Polynomial &room) {
        return estimate(layout, extent - room).value_or(unknownCost) <= 0;
      };
      bool isClipped = extent.symbols().size() == 1 && extent.symbols()[0]->is(Instruction::Select);
      if (moving[index] != Polynomial::symbol(counter) || !row || isClipped || fits(*row) ||
          (!row->constant() && (fits(nearby) || fits(axis.extent + nearby))))
        continue;
      splitCounter(plan, *site.sweep, counter, *row);
      return mustRestart = true;
    }
    return false;
  }

  bool place(Site &site) {
    Access &access = *site.access;
    Type *cell = (access.read ? access.read : access.value)->type;
    std::optional<Fit> best;
    Layout *chosen = nullptr;
    Path path = site.path;
    auto consider = [&](Layout &layout) {
      // `rows[0][j]` looks like a plain array until `rows[i][j]` is known.
      std::optional<Path> own = site.path;
      if (layout.field->tables >= site.path.offsets.size())
        own = pathOf(site, layout.field->tables);
      if (!own || own->offsets.size() != layout.path.offsets.size() ||
          !turnBetween(own->keys, layout.path.keys) ||
          layout.cellBytes * 8 != int64_t(cell->getPrimitiveSizeInBits()))
        return;
      std::optional<std::vector<Polynomial>> moving = movingParts(layout, *own);
      if (!moving && !mustRestart)
        unifyStrides(site, layout, *own);
      if (!moving || mustRestart || splitsFlatLoop(site, layout, *moving))
        return;
      std::optional<Fit> fit = spread(layout, *own, *moving, 0, 0);
      if (fit && (!best || fit->cost < best->cost))
        best = fit, chosen = &layout, path = *own;
    };
    for_each(layouts, consider);
    if (mustRestart)
      return true;
    // Each site is tried against each layout, so the limit must not wait for the end.
    if (!best && layouts.size() >= mostFields)
      return plan.refuse(Refusal::TooLarge, plan.sweeps[0].where, Twine(mostFields) + " arrays");
    if (!best)
      if (Layout *layout = newLayout(site, cell))
        consider(*layout);
    if (!best)
      return mustRestart || refuse(Refusal::IrregularLayout, site);

    access.field = chosen->field;
    access.field->written |= access.writes();
    if (cell->isFloatingPointTy())
      access.field->cell = cell;
    access.turn = *turnBetween(path.keys, chosen->path.keys);
    for (auto [step, root] : enumerate(path.roots))
      rotation.requireEqual(root, chosen->path.roots[(step + access.turn) % path.roots.size()]);
    access.subscripts = best->subscripts;
    if (access.mask == pool.truth(true) && best->cost < unknownCost)
      for (auto [axis, subscript] : zip(chosen->axes, access.subscripts)) {
        auto [below, above] = excessOf(*chosen, axis, subscript);
        axis.low = axis.low - std::max<int64_t>(below.value_or(0), 0);
        axis.high = axis.high + std::max<int64_t>(above.value_or(0), 0);
      }
    divideAtRunTime(*chosen, access.subscripts);
    return true;
  }

  Plan &plan;
  ExprPool &pool;
  Rotation rotation;
  std::vector<Site> sites;
  std::deque<Layout> layouts;
};

/// A size that the code reads both in its place and in a copy of its struct is one size.
void joinCopiedSizes(Plan &plan) {
  SmallVector<Ex> all;
  for (Sweep &sweep : plan.sweeps)
    for (Ex *expr : sweep.expressions())
      all.push_back(*expr);
  MapVector<std::pair<Ex, Type *>, std::array<Ex, 2>> loads;
  walk(all, [&](Ex part) {
    if (part->kind == Expr::Load && part->type->isIntegerTy())
      loads[{(*part)[0], part->type}][part->code == Expr::firstValue] = part;
    return true;
  });
  for (auto [inPlace, copied] : make_second_range(loads))
    if (inPlace && copied)
      plan.assumeEqual(copied, inPlace);
}

} // namespace

bool findFields(Plan &plan) {
  joinCopiedSizes(plan);
  // Each fresh start follows the split of one sweep's counter, or the end of one size.
  for (size_t start = 0; start < 2 * plan.sweeps.size() + mostFields; ++start) {
    FieldFinder finder(plan);
    if (!finder.run())
      return false;
    if (!finder.mustRestart)
      return true;
  }
  return plan.refuse(Refusal::TooLarge, plan.sweeps[0].where, Twine(mostFields) + " widths");
}

} // namespace tessera::lift
