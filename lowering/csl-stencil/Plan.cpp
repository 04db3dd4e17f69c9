// First gives axes to the dimensions of written fields and to the coordinates of sweeps. Then
// places each sweep on the owners of the cells that it writes, and measures what it reads from
// there.
#include "lowering/csl-stencil/Plan.h"

#include "lowering/csl-stencil/Lists.h"
#include "lowering/csl-stencil/Reductions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using tessera::stencil::Access;
using tessera::stencil::Reduction;
using tessera::stencil::Subscript;
using tessera::stencil::SweepOp;

namespace tessera::csl_stencil {

/// A fixed cell this close to the one written comes through the halo, and not by a broadcast.
constexpr int64_t nearby = 4;
/// No PE could hold a halo as wide as this.
constexpr int64_t widestHalo = 4096;

Position Position::of(Value index, int64_t offset) {
  APInt constant;
  if (matchPattern(index, m_ConstantInt(&constant)))
    return {{}, offset + constant.getSExtValue()};
  if (auto add = index.getDefiningOp<arith::AddIOp>())
    if (matchPattern(add.getRhs(), m_ConstantInt(&constant)))
      return of(add.getLhs(), offset + constant.getSExtValue());
  if (auto sub = index.getDefiningOp<arith::SubIOp>())
    if (matchPattern(sub.getRhs(), m_ConstantInt(&constant)))
      return of(sub.getLhs(), offset - constant.getSExtValue());
  return {index, offset};
}

static Position positionOf(const Subscript &subscript) {
  bool wraps = subscript.kind == Subscript::Wrapped;
  return Position::of(subscript.index, wraps ? subscript.origin : subscript.offset);
}

bool mayAlias(const Access &first, const Access &second) {
  return first.field == second.field &&
         llvm::equal(first.subscripts, second.subscripts, [](const auto &a, const auto &b) {
           Position one = positionOf(a), other = positionOf(b);
           return one.base != other.base || one.offset == other.offset;
         });
}

bool haveSameSubscripts(const Access &first, const Access &second) {
  return llvm::equal(first.subscripts, second.subscripts,
                     [](const auto &a, const auto &b) { return positionOf(a) == positionOf(b); });
}

unsigned wordsInCell(Value field) {
  return cast<stencil::FieldType>(field.getType()).getElementType().isF64() ? 2 : 1;
}

std::optional<unsigned> Layout::dimOn(unsigned axis) const {
  for (auto [number, dim] : llvm::enumerate(dims))
    if (dim.kind == Dim::OnAxis && dim.axis == axis)
      return number;
  return std::nullopt;
}

int64_t AccessPlan::exchangedShift(unsigned axis) const {
  std::optional<unsigned> dim = layout->dimOn(axis);
  if (!layout->written || !dim ||
      (axis == depthAxis && access.subscripts[*dim].kind != Subscript::Wrapped))
    return 0;
  return shifts[*dim].value_or(0);
}

bool SweepPlan::exchanges() const {
  return llvm::any_of(accesses, [](const AccessPlan &access) {
    return access.exchangedShift(0) || access.exchangedShift(1);
  });
}

static std::optional<Reduction> matchWaferReduction(SweepOp sweep, unsigned index) {
  if (std::optional<Reduction> kind = stencil::matchReduction(sweep, index))
    return kind;
  return matchChoiceOfExtremum(sweep.getCarried()[index], sweep.getYielded()[index]);
}

namespace {

/// Why a sweep cannot be shared out among the PEs.
struct Obstacle {
  Operation *op;
  StringRef reason, wayOut;
};

class Planner {
public:
  explicit Planner(Plan &plan) : plan(plan) {}
  LogicalResult run(func::FuncOp kernel);

private:
  using CoordinateAxes = std::array<std::optional<unsigned>, 3>;

  LogicalResult collect(func::FuncOp kernel);
  void assignAxes();
  bool spreadAxes(SweepOp sweep);
  Placement choosePlacement(SweepOp sweep, unsigned axis);
  std::optional<Obstacle> placeSweep(SweepOp sweep);
  std::optional<Obstacle> measure(SweepOp sweep, AccessPlan &access);
  void chooseCopy(SweepOp sweep, AccessPlan &read);
  LogicalResult widenHalos(const AccessPlan &access);
  bool canStream(SweepOp sweep);

  Plan &plan;
  stencil::LoopOp loop;
  DenseMap<Operation *, CoordinateAxes> axesOf;
  DenseMap<Operation *, Obstacle> obstacles;
};

} // namespace

static SmallVector<Value, 3> sortedBuffersOf(Value field) {
  SmallVector<Value, 3> buffers = stencil::buffersOf(field);
  llvm::sort(buffers, [](Value a, Value b) {
    return cast<BlockArgument>(a).getArgNumber() < cast<BlockArgument>(b).getArgNumber();
  });
  return buffers;
}

LogicalResult Planner::collect(func::FuncOp kernel) {
  DenseMap<Value, Layout *> written;
  DenseMap<Layout *, unsigned> uses;
  SmallVector<Access> accesses = stencil::accessesOf(kernel);
  for (const Access &access : accesses) {
    if (!llvm::all_of(stencil::buffersOf(access.field), llvm::IsaPred<BlockArgument>))
      return access.op->emitError("which buffer this uses depends on an earlier time loop")
                 .attachNote()
             << "move it to a kernel of its own";
    SmallVector<Value, 3> buffers = sortedBuffersOf(access.field);
    if (!access.writes || written.contains(buffers[0]))
      continue;
    plan.layouts.push_back({buffers, SmallVector<Dim, 3>(access.subscripts.size()), true});
    for (Value buffer : buffers)
      written[buffer] = &plan.layouts.back();
  }
  kernel.walk([&](SweepOp sweep) { plan.sweeps[sweep]; });
  for (const Access &access : accesses) {
    SmallVector<Value, 3> buffers = sortedBuffersOf(access.field);
    Layout *layout = written.lookup(buffers[0]);
    if (llvm::any_of(buffers, [&](Value buffer) { return written.lookup(buffer) != layout; }))
      return access.op
                 ->emitError("this buffer swaps in a time loop, and is also used apart from it")
                 .attachNote()
             << "move that use to a kernel of its own";
    Operation *sweep = access.op->getParentOp();
    for (unsigned word = 0; word < wordsInCell(access.field); ++word)
      plan.sweeps[sweep].accesses.push_back({access, layout, word});
    if (!layout)
      continue;
    layout->isRecord = ++uses[layout] == 1;
    if (llvm::any_of(access.subscripts, [](auto &s) { return s.kind == Subscript::Computed; }))
      obstacles.try_emplace(sweep, access.op,
                            "this subscript of a grid that the kernel writes is computed",
                            "index it with a loop counter plus a constant");
  }
  return success();
}

/// Passes axes from dimensions to the coordinates that index them, and back. Returns whether it
/// learnt anything.
bool Planner::spreadAxes(SweepOp sweep) {
  bool changed = false;
  CoordinateAxes &axes = axesOf[sweep];
  // Backwards, so that the write comes first, and a read that disagrees with it gets the blame.
  for (AccessPlan &access : llvm::reverse(plan.sweeps[sweep].accesses)) {
    if (!access.layout)
      continue;
    for (auto [subscript, dim] : llvm::zip(access.access.subscripts, access.layout->dims)) {
      if (!subscript.followsCoordinate())
        continue;
      std::optional<unsigned> &axis = axes[subscript.dim];
      if (dim.kind == Dim::OnAxis && !axis && !llvm::is_contained(axes, dim.axis)) {
        axis = dim.axis;
        changed = true;
      } else if (dim.kind != Dim::OnAxis && axis && !access.layout->dimOn(*axis)) {
        dim = {Dim::OnAxis, *axis};
        changed = true;
      }
    }
  }
  return changed;
}

void Planner::assignAxes() {
  SmallVector<SweepOp> regular;
  llvm::MapVector<Layout *, std::set<unsigned>> followed;
  unsigned readRank = 0;
  auto follows = std::mem_fn(&Subscript::followsCoordinate);
  for (auto &[op, sweep] : plan.sweeps) {
    if (obstacles.contains(op))
      continue;
    regular.push_back(cast<SweepOp>(op));
    for (AccessPlan &access : sweep.accesses) {
      readRank = std::max<unsigned>(readRank, llvm::count_if(access.access.subscripts, follows));
      for (auto [dim, subscript] : llvm::enumerate(access.access.subscripts))
        if (access.layout && subscript.followsCoordinate())
          followed[access.layout].insert(dim);
    }
  }
  for (auto &[layout, dims] : followed)
    plan.rank = std::max<unsigned>(plan.rank, dims.size());
  if (followed.empty())
    plan.rank = readRank;

  for (auto &[layout, dims] : followed) {
    if (dims.size() != plan.rank ||
        llvm::any_of(layout->dims, [](Dim &dim) { return dim.kind == Dim::OnAxis; }))
      continue;
    for (auto [axis, dim] : llvm::enumerate(dims))
      layout->dims[dim] = {Dim::OnAxis, static_cast<unsigned>(axis)};
    while (llvm::count_if(regular, [&](SweepOp sweep) { return spreadAxes(sweep); })) {
    }
  }
  // A reduction over grids that are only read has met no axis yet.
  for (SweepOp sweep : regular)
    if (sweep.getRank() == plan.rank && axesOf[sweep] == CoordinateAxes() &&
        llvm::none_of(plan.sweeps[sweep].accesses, [](AccessPlan &a) { return a.layout; }))
      for (unsigned axis = 0; axis < plan.rank; ++axis)
        axesOf[sweep][axis] = axis;
}

Placement Planner::choosePlacement(SweepOp sweep, unsigned axis) {
  ArrayRef<AccessPlan> accesses = plan.sweeps[sweep].accesses;
  auto find = [&](bool writes, Subscript::Kind kind) -> const Subscript * {
    for (const AccessPlan &access : accesses)
      if (auto dim = access.layout ? access.layout->dimOn(axis) : std::nullopt)
        if (access.access.writes == writes && access.access.subscripts[*dim].kind == kind)
          return &access.access.subscripts[*dim];
    return nullptr;
  };
  CoordinateAxes &axes = axesOf[sweep];
  if (auto *coordinate = llvm::find(axes, axis); coordinate != axes.end()) {
    const Subscript *write = find(true, Subscript::Shifted);
    const Subscript *wrapped = find(false, Subscript::Wrapped);
    int64_t offset = write ? write->offset : wrapped ? wrapped->origin : 0;
    return {Placement::Follows, static_cast<unsigned>(coordinate - axes.begin()), {{}, offset}};
  }
  const Subscript *fixed = find(true, Subscript::Fixed);
  if (!fixed && sweep.getInits().empty() && llvm::all_of(accesses, [](const AccessPlan &access) {
        return !access.access.writes || access.layout->isRecord;
      }))
    fixed = find(false, Subscript::Fixed);
  if (!fixed || axis == depthAxis)
    return {};
  return {Placement::At, 0, positionOf(*fixed)};
}

/// Finds the shifts of an access whose layout is known.
std::optional<Obstacle> Planner::measure(SweepOp sweep, AccessPlan &access) {
  SweepPlan &own = plan.sweeps[sweep];
  Operation *op = access.access.op;
  bool writes = access.access.writes, isRemote = false;
  for (unsigned axis = 0; axis < plan.rank; ++axis) {
    const Placement &placement = own.placements[axis];
    std::optional<unsigned> dim = access.layout->dimOn(axis);
    if (!dim) {
      bool mayDiffer = placement.kind == Placement::At && access.layout->isRecord;
      if (writes && axis < fabricAxes && placement.kind != Placement::Everywhere && !mayDiffer)
        return Obstacle{op, "points on different PEs write this array",
                        "accumulate into a scalar, and store that after the sweep"};
      continue;
    }
    const Subscript &subscript = access.access.subscripts[*dim];
    std::optional<int64_t> &shift = access.shifts[*dim];
    if (placement.kind == Placement::Follows && subscript.followsCoordinate() &&
        subscript.dim == placement.coordinate) {
      shift = subscript.offset + subscript.origin - placement.at.offset;
    } else if (subscript.kind == Subscript::Fixed && placement.kind == Placement::At) {
      Position at = positionOf(subscript);
      if (at.base == placement.at.base && std::abs(at.offset - placement.at.offset) <= nearby)
        shift = at.offset - placement.at.offset;
    } else if (subscript.kind != Subscript::Fixed &&
               (axis < fabricAxes || subscript.followsCoordinate())) {
      return Obstacle{op, "this subscript does not follow the same loop as the grid's others",
                      "index every grid with the same counters in the same order"};
    }
    isRemote |= (axis < fabricAxes && shift != 0) || subscript.kind == Subscript::Wrapped;
  }
  if (!isRemote)
    return std::nullopt;
  if (writes)
    return Obstacle{op, "this writes a cell of another PE than the sweep's first write does",
                    "give each write a loop of its own, and wrap only the subscripts of reads"};
  for (const AccessPlan &other : own.accesses) {
    if (!other.access.writes || other.access.field != access.access.field)
      continue;
    if (sweep.getOrdered() ||
        (other.access.op->isBeforeInBlock(op) && mayAlias(other.access, access.access)))
      return Obstacle{op,
                      "this reads a neighbour that the same sweep writes, so each PE would wait "
                      "for the one before it",
                      "write to a second grid, or update red and black cells in turn"};
  }
  return std::nullopt;
}

std::optional<Obstacle> Planner::placeSweep(SweepOp sweep) {
  SweepPlan &own = plan.sweeps[sweep];
  for (unsigned axis = 0; axis < plan.rank; ++axis)
    own.placements[axis] = choosePlacement(sweep, axis);
  for (AccessPlan &access : own.accesses)
    if (access.layout)
      if (std::optional<Obstacle> obstacle = measure(sweep, access))
        return obstacle;
  if (own.placements[0].kind == Placement::Everywhere &&
      own.placements[1].kind == Placement::Everywhere)
    return std::nullopt;
  for (unsigned index = 0; index < sweep.getInits().size(); ++index) {
    std::optional<Reduction> kind = matchWaferReduction(sweep, index);
    Operation *update = sweep.getYielded()[index].getDefiningOp();
    if (!kind)
      return Obstacle{update ? update : sweep, "this value passes from each point to the next",
                      "only sums, minima, maxima and bitwise reductions can be split among PEs"};
    own.reductions.push_back(*kind);
  }
  return std::nullopt;
}

/// Picks the layout of a read of buffers that are never written.
void Planner::chooseCopy(SweepOp sweep, AccessPlan &read) {
  SweepPlan &own = plan.sweeps[sweep];
  Layout wanted{sortedBuffersOf(read.access.field)};
  const auto *twin = llvm::find_if(own.accesses, [&](const AccessPlan &other) {
    return own.serial && other.layout && other.layout->written &&
           haveSameSubscripts(other.access, read.access);
  });
  for (auto [number, subscript] : llvm::enumerate(read.access.subscripts)) {
    Dim dim;
    auto axis = subscript.followsCoordinate() ? axesOf[sweep][subscript.dim] : std::nullopt;
    if (subscript.kind == Subscript::Fixed) {
      dim = {Dim::Slice, 0, positionOf(subscript)};
    } else if (twin != own.accesses.end() && twin->layout->dims[number].crossesFabric()) {
      dim = {Dim::OnAxis, twin->layout->dims[number].axis};
    } else if (std::optional<Dim> partial = partialDim(own, loop, subscript)) {
      dim = *partial;
    } else if (!own.serial && axis && !wanted.dimOn(*axis)) {
      dim = {Dim::OnAxis, *axis, {{}, subscript.origin}, subscript.period};
      read.shifts[number] = subscript.offset + subscript.origin - own.placements[*axis].at.offset;
    }
    wanted.dims.push_back(dim);
  }
  auto found = llvm::find_if(plan.layouts, [&](const Layout &layout) {
    return layout.buffers == wanted.buffers &&
           llvm::equal(layout.dims, wanted.dims, [](const Dim &a, const Dim &b) {
             return a.kind == b.kind && a.axis == b.axis && a.at == b.at && a.period == b.period;
           });
  });
  read.layout = found != plan.layouts.end() ? &*found : &plan.layouts.emplace_back(wanted);
}

LogicalResult Planner::widenHalos(const AccessPlan &access) {
  for (auto [dim, subscript, shift] :
       llvm::zip(access.layout->dims, access.access.subscripts, access.shifts)) {
    if (!shift)
      continue;
    if (std::abs(*shift) > widestHalo)
      return access.access.op->emitError()
             << "this reaches " << std::abs(*shift) << " cells away, and no PE can hold a halo of "
             << "more than " << widestHalo;
    // A column holds all the cells of a written field that the source touches.
    if (!access.layout->written || dim.axis != depthAxis || access.access.mask || subscript.period)
      dim.halo.reach(*shift);
    Torus torus{subscript.period, subscript.origin};
    if (access.layout->written && torus.period && !llvm::is_contained(plan.tori[dim.axis], torus))
      plan.tori[dim.axis].push_back(torus);
  }
  return success();
}

bool Planner::canStream(SweepOp sweep) {
  const SweepPlan &own = plan.sweeps[sweep];
  if (!own.exchanges())
    return true;
  if (sweep.getOrdered() || axesOf[sweep] != CoordinateAxes{0, 1, 2})
    return false;
  return llvm::all_of(own.accesses, [](const AccessPlan &access) {
    if (!access.exchangedShift(0) && !access.exchangedShift(1))
      return true;
    Type cell = access.access.field.getType().getElementType();
    return (cell.isF32() || cell.isF64()) && access.layout->dimOn(0) == 0 &&
           access.layout->dimOn(1) == 1 && access.layout->dimOn(2) == 2 && access.shifts[2] &&
           access.shifts[0] && access.shifts[1] && (access.shifts[0] == 0 || access.shifts[1] == 0);
  });
}

LogicalResult Planner::run(func::FuncOp kernel) {
  if (failed(collect(kernel)))
    return failure();
  assignAxes();
  loop = loopForPieces(kernel);
  for (auto &[op, own] : plan.sweeps) {
    auto sweep = cast<SweepOp>(op);
    std::optional<Obstacle> obstacle =
        obstacles.contains(op) ? obstacles.find(op)->second : placeSweep(sweep);
    if (obstacle) {
      bool coversGrid = llvm::any_of(own.accesses, [&](const AccessPlan &access) {
        unsigned walked = 0;
        for (auto [dim, subscript] : llvm::enumerate(access.access.subscripts))
          walked += subscript.followsCoordinate() && access.layout &&
                    access.layout->dims[dim].kind == Dim::OnAxis;
        return walked == plan.rank && sweep.getRank() >= plan.rank && walked != 0;
      });
      if (coversGrid)
        return obstacle->op->emitError(obstacle->reason).attachNote() << obstacle->wayOut;
      own = {.serial = true, .accesses = own.accesses};
      for (AccessPlan &access : own.accesses)
        access.shifts = {};
      planList(plan, sweep);
    }
    for (AccessPlan &access : own.accesses) {
      if (!access.layout)
        chooseCopy(sweep, access);
      if (failed(widenHalos(access)))
        return failure();
    }
  }
  planWrittenSteps(plan, loop);
  if (llvm::any_of(plan.layouts, std::mem_fn(&Layout::followsSteps)))
    plan.loopInPieces = loop;
  plan.canStream =
      !plan.isPeriodic(0) && !plan.isPeriodic(1) && !plan.isPeriodic(2) &&
      llvm::any_of(plan.sweeps, [](auto &entry) { return entry.second.exchanges(); }) &&
      llvm::all_of(plan.sweeps, [&](auto &entry) { return canStream(cast<SweepOp>(entry.first)); });
  return success();
}

std::unique_ptr<Plan> Plan::of(func::FuncOp kernel) {
  auto plan = std::make_unique<Plan>();
  return succeeded(Planner(*plan).run(kernel)) ? std::move(plan) : nullptr;
}

} // namespace tessera::csl_stencil
