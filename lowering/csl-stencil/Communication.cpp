// What a sweep needs from other PEs: halos, distant slices and the parts of a reduction.
#include "lowering/csl-stencil/Pe.h"
#include "lowering/csl-stencil/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tessera::csl_stencil {

bool HaloUse::covers(const HaloUse &other) const {
  return corners >= other.corners && llvm::equal(along, other.along, [](Halo own, Halo wanted) {
           return own.below >= wanted.below && own.above >= wanted.above;
         });
}

static Int pesAlong(Pe &pe, unsigned axis) {
  return param(pe.builder, axis == 0 ? "width" : "height").toBits(32);
}

/// The cells of the last block along an axis. Elsewhere than on a torus they need no special care.
static Int lastBlock(Pe &pe, unsigned axis) {
  if (axis == depthAxis || !pe.plan.isPeriodic(axis))
    return pe.geometry.block(axis);
  Formula block = *Formula::of(pe.geometry.block(axis));
  return pe.geometry.derived("last_block_" + axisName(axis),
                             Formula::call("rem", {extentOf(axis) - 1, block}) + 1);
}

static Int ownCells(Pe &pe, unsigned axis) {
  Int block = pe.geometry.block(axis);
  if (axis == depthAxis || !pe.plan.isPeriodic(axis))
    return block;
  Int isLast = coordinate(pe.builder, axis).equals(pesAlong(pe, axis) - 1);
  return place(pe.builder, "cells_" + axisName(axis), isLast.pick(lastBlock(pe, axis), block),
               block);
}

/// Planes of a buffer across `axis`, from `start` cells into the block. They include the halos of
/// the axes in `withHalos`.
static Value planes(Pe &pe, const Storage &storage, unsigned axis, Int start, Int thickness,
                    ArrayRef<unsigned> withHalos, const std::string &name) {
  Geometry &geometry = pe.geometry;
  const Layout &layout = *storage.layout;
  Int first = geometry.constant(0);
  SmallVector<Value, 3> counts, pitches;
  for (auto [number, dim] : llvm::enumerate(layout.dims)) {
    Int pitch = geometry.pitch(layout, number), below = geometry.below(layout, number);
    pitches.push_back(pitch);
    if (dim.kind != Dim::OnAxis) {
      counts.push_back(geometry.extent(layout, number));
    } else if (dim.axis == axis) {
      first = first + (below + start) * pitch;
      counts.push_back(thickness);
    } else if (llvm::is_contained(withHalos, dim.axis)) {
      counts.push_back(geometry.block(dim.axis) + (dim.halo.below + dim.halo.above));
    } else {
      first = first + below * pitch;
      counts.push_back(geometry.block(dim.axis));
    }
  }
  // A single plane needs no dimension of its own, and a line is then one run.
  if (counts.size() > 1 && isConstantIntValue(Value(thickness), 1)) {
    counts.erase(counts.begin() + *layout.dimOn(axis));
    pitches.erase(pitches.begin() + *layout.dimOn(axis));
  }
  std::string own = userNameOf(layout.buffers[0]) + "_" + name;
  return nameValue(
      makeWindow(pe.builder, storage.buffer, first.named(own + "_start"), counts, pitches), own);
}

namespace {

/// Transfers that are made together, so that PEs wait for each other only once.
struct Batch {
  SmallVector<Attribute> ways;
  Values sources, targets;

  void flush(CodeBuilder &builder) {
    if (!ways.empty())
      ExchangeOp::create(builder, builder.getArrayAttr(ways), sources, targets);
    *this = {};
  }
};

} // namespace

static void exchangeHalo(Pe &pe, const Storage &storage, const HaloUse &use, Batch &batch) {
  CodeBuilder &builder = pe.builder;
  Geometry &geometry = pe.geometry;
  // Corners travel in two hops: each axis takes along the halos of those before it.
  SmallVector<unsigned, 3> done;
  for (unsigned axis : {depthAxis, 0u, 1u}) {
    for (bool forwards : {true, false}) {
      int64_t width = forwards ? use.along[axis].below : use.along[axis].above;
      if (width == 0)
        continue;
      // A halo that is wider than a block comes one plane at a time, nearest first.
      Int whole = geometry.constant(width), own = ownCells(pe, axis), zero = geometry.constant(0);
      Int isFar = width == 1 ? geometry.constant(0, 1) : lastBlock(pe, axis).lessThan(width);
      Int thickness = isFar.pick(geometry.constant(1), whole).named("thickness");
      Way way = wayAlong(axis, forwards);
      Value source = planes(pe, storage, axis, forwards ? own - thickness : zero, thickness, done,
                            stringifyWay(way).str() + "_edge");
      Value target = planes(pe, storage, axis, forwards ? zero - thickness : own, thickness, done,
                            stringifyWay(wayAlong(axis, !forwards)).str() + "_halo");
      if (width == 1 && !pe.plan.isPeriodic(axis)) {
        batch.ways.push_back(WayAttr::get(builder.getContext(), way));
        batch.sources.push_back(source);
        batch.targets.push_back(target);
        continue;
      }
      Int pitch = geometry.pitch(*storage.layout, *storage.layout->dimOn(axis));
      ShiftOp::create(builder, way, source, target, isFar.pick(whole, 1).named("rounds"),
                      forwards ? zero - pitch : pitch);
    }
    if (use.corners && (use.along[axis].below || use.along[axis].above)) {
      batch.flush(builder);
      done.push_back(axis);
    }
  }
}

void exchangeHalos(Pe &pe, const SweepPlan &sweep) {
  llvm::MapVector<Value, std::pair<Storage, HaloUse>> uses;
  for (const AccessPlan &access : sweep.accesses) {
    Storage storage = pe.storageOf(access);
    HaloUse &use = uses.try_emplace(storage.buffer, storage, HaloUse()).first->second.second;
    unsigned crossings = 0;
    for (unsigned axis = 0; axis < axisCount; ++axis) {
      use.along[axis].reach(access.exchangedShift(axis));
      crossings += access.exchangedShift(axis) != 0;
    }
    use.corners |= crossings > 1;
  }
  Batch batch;
  for (auto &[buffer, entry] : uses) {
    auto &[storage, use] = entry;
    if (pe.freshHalos.lookup(buffer).covers(use))
      continue;
    exchangeHalo(pe, storage, use, batch);
    pe.freshHalos[buffer] = use;
  }
  batch.flush(pe.builder);
}

Storage fetchSlice(Pe &pe, const AccessPlan &read, Layout &slice) {
  CodeBuilder &builder = pe.builder;
  Geometry &geometry = pe.geometry;
  const Layout &layout = *read.layout;
  slice = layout;
  Int first = geometry.constant(0);
  SmallVector<std::pair<Axis, Value>, 2> owners;
  for (auto [number, dim, subscript] : llvm::enumerate(slice.dims, read.access.subscripts)) {
    if (!read.isFetched(number))
      continue;
    unsigned axis = dim.axis;
    Formula cell = formulaOf(Position::of(subscript.index, subscript.offset)) - originOf(axis);
    cell = min(max(cell, 0), extentOf(axis) - 1);
    Formula block = *Formula::of(geometry.block(axis));
    Int within = geometry.derived("cell_" + axisName(axis), Formula::call("rem", {cell, block}));
    first = first + (geometry.below(layout, number) + within) * geometry.pitch(layout, number);
    owners.emplace_back(
        static_cast<Axis>(axis),
        geometry.derived("owner_" + axisName(axis), Formula::call("div", {cell, block}), 32));
    dim = {Dim::Slice};
  }

  Value from = pe.storageOf(read).buffer;
  Value to = allocateScratch(builder, geometry.size(slice), getElementTypeOrSelf(from));
  SmallVector<Value, 3> counts, fromPitches, toPitches;
  for (unsigned dim = 0; dim < slice.dims.size(); ++dim) {
    counts.push_back(geometry.extent(slice, dim));
    fromPitches.push_back(geometry.pitch(layout, dim));
    toPitches.push_back(geometry.pitch(slice, dim));
  }
  Int zero = geometry.constant(0);
  VectorOp::create(builder, VectorKind::Copy, makeWindow(builder, to, zero, counts, toPitches),
                   makeWindow(builder, from, first, counts, fromPitches));
  for (auto [axis, owner] : owners)
    BroadcastOp::create(builder, axis, makeRun(builder, to, zero, geometry.size(slice)), owner,
                        ValueRange());
  return {&slice, to};
}

Totals::Totals(CodeBuilder &builder, TypeRange types) : types(types) {
  for (Type type : types)
    words += wordCount(type);
  bool areFloats = llvm::all_of(types, [](Type type) { return wordType(type).isF32(); });
  if (words != 0)
    buffer = allocateScratch(builder, Int::constant(builder, words),
                             areFloats ? Type(builder.getF32Type()) : builder.getI32Type());
}

void Totals::store(CodeBuilder &builder, ValueRange values) const {
  unsigned first = 0;
  for (Value value : values)
    storeWords(builder, value, buffer, std::exchange(first, first + wordCount(value.getType())));
}

Values Totals::load(CodeBuilder &builder) const {
  Values values;
  unsigned first = 0;
  for (Type type : types)
    values.push_back(
        loadWords(builder, type, buffer, std::exchange(first, first + wordCount(type))));
  return values;
}

void reduceOverFabric(Pe &pe, const SweepPlan &sweep, ValueRange parts, const Totals &totals) {
  CodeBuilder &builder = pe.builder;
  Values own(parts);
  // Along an axis that the sweep is not shared out on, all PEs have the same part.
  for (unsigned axis = 0; axis < std::min(pe.plan.rank, fabricAxes); ++axis) {
    if (sweep.placements[axis].kind != Placement::Everywhere)
      continue;
    Int counts = place(builder, "is_first_" + axisName(axis), coordinate(builder, axis).equals(0));
    for (auto [part, kind] : llvm::zip(own, sweep.reductions))
      part = counts.pick({builder, part}, Value(arith::ConstantOp::create(
                                              builder, stencil::identityOf(kind, part.getType()))));
  }
  totals.store(builder, own);

  auto windowFor = [&](const Totals &held, StringRef name) {
    return nameValue(
        makeRun(builder, held.buffer, pe.geometry.constant(0), pe.geometry.constant(held.words)),
        name);
  };
  Value window = windowFor(totals, "totals");
  if (llvm::all_of(totals.types, llvm::IsaPred<Float32Type>) &&
      llvm::all_of(sweep.reductions, [](auto kind) { return kind == stencil::Reduction::Add; })) {
    AllReduceOp::create(builder, window, Value());
    return;
  }
  Totals inbox(builder, totals.types);
  auto reduce = AllReduceOp::create(builder, window, windowFor(inbox, "inbox"));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&reduce.getRegion().emplaceBlock());
  Values combined = totals.load(builder), arrived = inbox.load(builder);
  for (auto [total, part, kind] : llvm::zip(combined, arrived, sweep.reductions))
    total = stencil::combine(builder, builder.getLoc(), kind, total, part);
  totals.store(builder, combined);
}

} // namespace tessera::csl_stencil
