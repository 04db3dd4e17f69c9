// Turns a `stencil.sweep` into the communication that it needs and a `csl_stencil.apply`.
#include "lowering/csl-stencil/Pe.h"
#include "lowering/csl-stencil/ScalarCode.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using tessera::stencil::Subscript;
using tessera::stencil::SweepOp;

namespace tessera::csl_stencil {

namespace {

/// Where an access lands: at `first`, plus each of the point's coordinates times its pitch.
struct Address {
  Int first;
  SmallVector<Value, 3> pitches;
  /// Whether `first` is known only at run time.
  bool isComputed = false;
  /// In a serial sweep, the PE along each axis that holds the cell.
  SmallVector<std::pair<unsigned, Int>, 2> owners;
};

class SweepConverter {
public:
  SweepConverter(Pe &pe, SweepOp sweep, bool streaming)
      : pe(pe), builder(pe.builder), geometry(pe.geometry), sweep(sweep),
        plan(pe.plan.sweeps.find(sweep)->second), streaming(streaming) {}

  /// Returns this PE's values of the carried scalars.
  FailureOr<SmallVector<Value>> convert(ValueRange inits);

private:
  const List *list() const { return plan.list ? &pe.plan.lists[*plan.list] : nullptr; }
  Int wordOfItem(unsigned word);
  Value shareOutBox();
  Value globalCoordinate(unsigned coordinate);
  void addDim(Address &address, const AccessPlan &access, const Layout &layout, unsigned number);
  Address addressOf(const AccessPlan &access, const Layout &layout);
  Value windowAt(const Address &address, const AccessPlan &access, Value buffer);
  Int indexAt(const Address &address);
  Value readWord(const AccessPlan &read);
  bool isUsedOnlyByOwner(const AccessPlan &read);
  void writeWord(const AccessPlan &write, Value word);

  Pe &pe;
  CodeBuilder &builder;
  Geometry &geometry;
  SweepOp sweep;
  const SweepPlan &plan;
  bool streaming;

  std::array<std::optional<Share>, axisCount> shares;
  SmallVector<Value, 3> counts;
  ApplyOp apply;
  std::deque<Layout> slices;
  DenseMap<const AccessPlan *, Storage> storages;
};

} // namespace

static bool isMainSweep(const Plan &plan, const SweepPlan &sweep) {
  const auto *main = llvm::find_if(plan.sweeps, [&](const auto &entry) {
    return llvm::all_of(ArrayRef(entry.second.placements).take_front(plan.rank),
                        [](const Placement &along) { return along.kind == Placement::Follows; });
  });
  return plan.rank != 0 && main != plan.sweeps.end() && &main->second == &sweep;
}

Int SweepConverter::wordOfItem(unsigned word) {
  Int slot = Int(builder, apply.getPoint()[0]).toBits(16);
  return {builder, LookupOp::create(builder, builder.getI32Type(), pe.lists[*plan.list],
                                    slot * list()->wordsForEach() + (1 + word))};
}

/// Finds this PE's counts, and returns whether it has any point to visit.
Value SweepConverter::shareOutBox() {
  counts.resize(sweep.getRank());
  Int active = geometry.constant(1, 1), placed = active;
  for (auto [axis, placement] : llvm::enumerate(plan.placements)) {
    if (placement.kind == Placement::Everywhere)
      continue;
    Formula at = formulaOf(placement.at);
    if (placement.kind == Placement::At) {
      shares[axis] = geometry.share(axis, at, at + 1);
    } else {
      unsigned coordinate = placement.coordinate;
      Formula lower = formulaOf(sweep.getLower()[coordinate]) + at;
      Formula upper = formulaOf(sweep.getUpper()[coordinate]) + at;
      // Even idle PEs stream their columns, whose cells need not exist if the box is empty.
      if (axis == depthAxis && pe.plan.canStream)
        upper = Formula::call("pick", {max(hasPoints(sweep), 0), upper, lower});
      shares[axis] = geometry.share(axis, lower, upper);
      counts[coordinate] =
          streaming && axis < fabricAxes ? geometry.constant(1) : shares[axis]->count;
    }
    Int count = shares[axis]->count;
    if (axis < fabricAxes && isMainSweep(pe.plan, plan))
      placed =
          Int(builder, Value(count).getDefiningOp<PlaceOp>().getValue()).greaterThan(0) & placed;
    else
      active = count.greaterThan(0) & active;
  }
  if (isMainSweep(pe.plan, plan))
    active = (!place(builder, borderName, !placed)) & active;
  if (list()) {
    counts[0] = nameValue(
        LookupOp::create(builder, builder.getI32Type(), pe.lists[*plan.list], geometry.constant(0)),
        "own_items");
    active = Int(builder, counts[0]).greaterThan(0);
  }
  for (auto [count, lower, upper] : llvm::zip(counts, sweep.getLower(), sweep.getUpper())) {
    if (count)
      continue;
    Int points = geometry.derived("points", max(formulaOf(upper) - formulaOf(lower), 0), 32);
    active = points.greaterThan(0) & active;
    count = points;
  }
  return active.named("has_points");
}

Value SweepConverter::globalCoordinate(unsigned coordinate) {
  Int point = list() && coordinate == 0 ? wordOfItem(0).named("item")
                                        : Int(builder, apply.getPoint()[coordinate]);
  point = point.toBits(64);
  for (auto [axis, placement] : llvm::enumerate(plan.placements)) {
    if (placement.kind != Placement::Follows || placement.coordinate != coordinate)
      continue;
    Int start = shares[axis]->begin.toBits(32);
    if (axis < fabricAxes)
      start = geometry.position(axis) * geometry.block(axis).toBits(32) + start;
    Int origin = geometry.argument("origin_" + axisName(axis), originOf(axis), 64);
    return (origin + start.toBits(64) - placement.at.offset).named("first_" + axisName(axis)) +
           point;
  }
  return point + pe.values.lookup(sweep.getLower()[coordinate]);
}

void SweepConverter::addDim(Address &address, const AccessPlan &access, const Layout &layout,
                            unsigned number) {
  const Dim &dim = layout.dims[number];
  const Subscript &subscript = access.access.subscripts[number];
  Int pitch = geometry.pitch(layout, number), below = geometry.below(layout, number);
  auto moveBy = [&](Int cells) { address.first = address.first + cells * pitch; };
  if (dim.kind == Dim::Slice)
    return;
  if (access.shifts[number]) {
    moveBy(shares[dim.axis]->begin + below);
    if (const Placement &along = plan.placements[dim.axis]; along.kind == Placement::Follows)
      address.pitches[along.coordinate] = pitch;
    return;
  }

  if (dim.kind == Dim::Steps || dim.kind == Dim::Items) {
    address.isComputed = true;
    Int cell = dim.kind == Dim::Items ? Int(builder, apply.getPoint()[0])
                                      : Int(builder, pe.values.lookup(subscript.index)).toBits(32) -
                                            geometry.firstStep();
    return moveBy(cell.toBits(16).named(dim.kind == Dim::Items ? "slot" : "step_in_piece"));
  }

  bool onAxis = dim.kind == Dim::OnAxis;
  Value buffer = layout.buffers[0];
  Formula origin = onAxis ? originOf(dim.axis) : lowerOf(buffer, number);
  Formula last = (onAxis ? extentOf(dim.axis) : max(upperOf(buffer, number) - origin, 1)) - 1;
  // A subscript that is masked off may be anything, so all are clamped to the buffer.
  if (subscript.kind == Subscript::Fixed && !dim.crossesFabric()) {
    Formula cell = formulaOf(Position::of(subscript.index, subscript.offset)) - origin;
    return moveBy(geometry.derived("cell", min(max(cell, 0), last)) + below);
  }
  address.isComputed = true;
  // A wrap's result has its offset in it already.
  int64_t offset = subscript.kind == Subscript::Wrapped ? subscript.origin : subscript.offset;
  Int start = geometry.argument(
      onAxis ? "origin_" + axisName(dim.axis).str() : "start_of_" + userNameOf(buffer), origin, 64);
  Int cell = (Int(builder, pe.values.lookup(subscript.index)) + offset - start)
                 .clamp(0, geometry.derived("last_cell", last, 32).toBits(64))
                 .toBits(32);
  if (dim.crossesFabric()) {
    Int block = geometry.block(dim.axis).toBits(32);
    if (!list() || list()->cells[dim.axis].size() > 1)
      address.owners.emplace_back(dim.axis, (cell / block).named("owner_" + axisName(dim.axis)));
    cell = cell % block;
  }
  moveBy(cell.toBits(16) + below);
}

static bool isStreamed(const AccessPlan &access) {
  return access.exchangedShift(0) || access.exchangedShift(1);
}

Address SweepConverter::addressOf(const AccessPlan &access, const Layout &layout) {
  Int zero = geometry.constant(0);
  Address address{zero, SmallVector<Value, 3>(sweep.getRank(), zero)};
  for (unsigned dim = 0; dim < layout.dims.size(); ++dim)
    addDim(address, access, layout, dim);
  if (!address.isComputed)
    address.first.named(userNameOf(layout.buffers[0]) + "_first");
  for (auto [number, dim, shift] : llvm::zip(llvm::seq(3u), layout.dims, access.shifts)) {
    if (shift.value_or(0) == 0 || (streaming && layout.written && dim.crossesFabric()))
      continue;
    if (number + 1 == layout.dims.size()) {
      address.first = address.first + *shift;
      continue;
    }
    Int distance = geometry.pitch(layout, number) * std::abs(*shift);
    address.first = *shift < 0 ? address.first - distance : address.first + distance;
  }
  return address;
}

Value SweepConverter::windowAt(const Address &address, const AccessPlan &access, Value buffer) {
  std::string suffix;
  SmallVector<int64_t, 3> offset(sweep.getRank());
  bool movesWithPoint = !streaming;
  for (auto [dim, shift] : llvm::zip(access.layout->dims, access.shifts)) {
    const Placement &along = plan.placements[dim.axis];
    if (shift && along.kind == Placement::Follows)
      offset[along.coordinate] = *shift;
    else
      movesWithPoint = false;
    if (shift.value_or(0) && !(streaming && access.layout->written && dim.crossesFabric()))
      suffix +=
          llvm::formatv("_{0}{1}{2}", axisName(dim.axis), *shift < 0 ? 'm' : 'p', std::abs(*shift));
  }
  Value window = makeWindow(builder, buffer, address.first, counts, address.pitches);
  if (movesWithPoint)
    windowOf(window).setOffset(offset);
  return nameValue(window, userNameOf(pe.values.lookup(access.access.field)) +
                               (access.word ? "_low" : "") + (suffix.empty() ? "_here" : suffix));
}

Int SweepConverter::indexAt(const Address &address) {
  Int index = address.first;
  for (auto [point, pitch] : llvm::zip(apply.getPoint(), address.pitches))
    if (!isZeroInteger(pitch))
      index = index + Int(builder, point) * pitch;
  return index;
}

/// Whether the value only flows into writes of the same cell, as in `u[where[k]] += pulse`.
bool SweepConverter::isUsedOnlyByOwner(const AccessPlan &read) {
  llvm::SetVector<Operation *> users;
  users.insert(read.access.op);
  for (unsigned next = 0; next < users.size(); ++next)
    users.insert_range(users[next]->getUsers());
  if (users.contains(sweep.getBody()->getTerminator()))
    return false;
  return llvm::all_of(plan.accesses, [&](const AccessPlan &other) {
    if (other.access.op == read.access.op || !users.contains(other.access.op))
      return true;
    return other.access.writes && haveSameSubscripts(other.access, read.access) &&
           other.layout->dimOn(0) == read.layout->dimOn(0) &&
           other.layout->dimOn(1) == read.layout->dimOn(1);
  });
}

Value SweepConverter::readWord(const AccessPlan &read) {
  auto [layout, buffer] = storages.at(&read);
  Type word = getElementTypeOrSelf(buffer);
  Address address = addressOf(read, *layout);
  bool isUniform = !layout->written && llvm::all_of(address.pitches, isZeroInteger);
  if (!address.isComputed && !isUniform) {
    DenseI64ArrayAttr neighbor;
    if (streaming && isStreamed(read))
      neighbor = builder.getDenseI64ArrayAttr({read.exchangedShift(0), read.exchangedShift(1)});
    return AccessOp::create(builder, word, windowAt(address, read, buffer), neighbor);
  }

  Int index = indexAt(address);
  Value value = layout->written
                    ? memref::LoadOp::create(builder, buffer, index.toIndex()).getResult()
                    : LookupOp::create(builder, word, buffer, index).getResult();
  if (address.owners.empty() || isUsedOnlyByOwner(read))
    return value;
  Int zero = geometry.constant(0), one = geometry.constant(1);
  Value mailbox = allocateScratch(builder, one, word);
  memref::StoreOp::create(builder, value, mailbox, zero.toIndex());
  for (auto [axis, owner] : address.owners) {
    Values among;
    if (list())
      among = {wordOfItem(1 + 2 * axis).named("first_pe"),
               wordOfItem(2 + 2 * axis).named("last_pe")};
    BroadcastOp::create(builder, static_cast<Axis>(axis), makeRun(builder, mailbox, zero, one),
                        owner, among);
  }
  return memref::LoadOp::create(builder, mailbox, zero.toIndex());
}

void SweepConverter::writeWord(const AccessPlan &write, Value word) {
  Storage storage = storages.at(&write);
  Value mask = write.access.mask ? pe.values.lookup(write.access.mask) : nullptr;
  Address address = addressOf(write, *storage.layout);
  if (!address.isComputed) {
    StoreOp::create(builder, word, windowAt(address, write, storage.buffer), mask);
    return;
  }
  Int isMine = mask ? Int(builder, mask) : geometry.constant(1, 1);
  for (auto [axis, owner] : address.owners)
    isMine = owner.equals(geometry.position(axis)) & isMine;
  buildIf(builder, isMine, [&] {
    memref::StoreOp::create(builder, word, storage.buffer, indexAt(address).toIndex());
  });
}

FailureOr<SmallVector<Value>> SweepConverter::convert(ValueRange inits) {
  if (!streaming)
    exchangeHalos(pe, plan);
  for (const AccessPlan &access : plan.accesses) {
    bool isFar = !plan.serial && llvm::any_of(llvm::seq<unsigned>(access.layout->dims.size()),
                                              [&](unsigned dim) { return access.isFetched(dim); });
    storages[&access] =
        isFar ? fetchSlice(pe, access, slices.emplace_back()) : pe.storageOf(access);
  }

  Int active(builder, shareOutBox());
  if (Value condition = sweep.getCondition())
    active = active & pe.values.lookup(condition);
  apply = ApplyOp::create(builder, active, counts, inits, sweep.getOrdered() || plan.serial);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(apply.getBody());
  for (auto [number, coordinate] : llvm::enumerate(sweep.getCoordinates()))
    pe.values.map(coordinate, globalCoordinate(number));
  pe.values.map(sweep.getCarried(), apply.getCarried());

  const AccessPlan *next = plan.accesses.begin();
  for (Operation &op : sweep.getBody()->without_terminator()) {
    builder.setLoc(op.getLoc());
    if (auto read = dyn_cast<stencil::ReadOp>(op)) {
      Type type = waferType(read.getType());
      Values words;
      while (words.size() < wordsInCell(read.getField()))
        words.push_back(readWord(*next++));
      Value cell = fromWords(builder, words, type);
      if (Value mask = read.getMask())
        cell = Int(builder, pe.values.lookup(mask)).pick({builder, cell}, zeroOf(builder, type));
      pe.values.map(read.getResult(), cell);
    } else if (auto write = dyn_cast<stencil::WriteOp>(op)) {
      Value cell = pe.values.lookup(write.getValue());
      for (Value word : toWords(builder, cell, wordType(cell.getType())))
        writeWord(*next++, word);
    } else if (failed(convertScalarOp(builder, &op, pe.values))) {
      return failure();
    }
  }
  builder.setLoc(sweep.getLoc());
  YieldOp::create(builder, llvm::map_to_vector(sweep.getYielded(),
                                               [&](Value old) { return pe.values.lookup(old); }));
  return SmallVector<Value>(apply.getResults());
}

/// Builds the sweep once for launches that stream columns, and once for those that keep halos.
static FailureOr<SmallVector<Value>> convertBothWays(Pe &pe, SweepOp sweep, ValueRange inits) {
  OpBuilder::InsertionGuard guard(pe.builder);
  auto choice = scf::IfOp::create(pe.builder, inits.getTypes(), pe.geometry.streams(),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (bool streaming : {true, false}) {
    pe.builder.setInsertionPointToStart(streaming ? choice.thenBlock() : choice.elseBlock());
    FailureOr<SmallVector<Value>> parts = SweepConverter(pe, sweep, streaming).convert(inits);
    if (failed(parts))
      return failure();
    scf::YieldOp::create(pe.builder, *parts);
  }
  return SmallVector<Value>(choice.getResults());
}

/// The arrays that a sweep writes, by their names on the first step.
static SmallVector<std::string> namesOfTargets(const SweepPlan &plan) {
  SmallVector<std::string> names;
  for (const AccessPlan &access : plan.accesses)
    if (std::string name = userNameOf(stencil::buffersOf(access.access.field)[0]);
        access.access.writes && !llvm::is_contained(names, name))
      names.push_back(name);
  return names;
}

LogicalResult convertSweep(Pe &pe, SweepOp sweep) {
  CodeBuilder &builder = pe.builder;
  const SweepPlan &plan = pe.plan.sweeps.find(sweep)->second;
  builder.setLoc(sweep.getLoc());
  auto inits = llvm::map_to_vector(sweep.getInits(), [&](Value v) { return pe.values.lookup(v); });
  Totals totals(builder, ValueRange(inits).getTypes());

  SmallVector<std::string> targets = namesOfTargets(plan);
  FailureOr<SmallVector<Value>> parts;
  buildSection(builder, targets.empty() ? "read_grid" : "update_" + targets[0], [&] {
    NoteOp::create(builder,
                   targets.empty() ? "Read the grid" : "Update " + llvm::join(targets, ", "));
    SmallVector<Value> starts(inits);
    for (auto [start, kind] : llvm::zip(starts, plan.reductions))
      start = arith::ConstantOp::create(builder, stencil::identityOf(kind, start.getType()));
    parts = pe.plan.canStream && plan.exchanges()
                ? convertBothWays(pe, sweep, starts)
                : SweepConverter(pe, sweep, false).convert(starts);
    if (succeeded(parts))
      plan.reductions.empty() ? totals.store(builder, *parts)
                              : reduceOverFabric(pe, plan, *parts, totals);
  });
  if (failed(parts))
    return failure();
  Values results = totals.load(builder);
  for (auto [total, kind, init] : llvm::zip(results, plan.reductions, inits))
    total = nameValue(
        stencil::combine(builder, sweep.getLoc(), kind, init, nameValue(total, "of_all_pes")),
        "total");
  pe.values.map(sweep.getResults(), results);
  for (const AccessPlan &access : plan.accesses)
    if (access.access.writes)
      pe.freshHalos.erase(pe.storageOf(access).buffer);
  return success();
}

} // namespace tessera::csl_stencil
