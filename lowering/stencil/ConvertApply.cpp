// convert-apply-to-sweep: xDSL's values, applies and stores become sweeps over fields.
#include "lowering/Passes.h"
#include "lowering/stencil/Xdsl.h"

#include "mlir/IR/IRMapping.h"

#include <map>

namespace tessera {
#define GEN_PASS_DEF_CONVERTAPPLYTOSWEEP
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::stencil;

static Value addScratchField(func::FuncOp function, Type type) {
  Builder builder(function);
  unsigned number = function.getNumArguments();
  (void)function.insertArgument(
      number, type, builder.getDictionaryAttr({{scratchAttrName, builder.getUnitAttr()}}),
      function.getLoc());
  return function.getArgument(number);
}

/// Starts a sweep, and leaves the builder before its terminator.
static SweepOp openSweep(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> lower,
                         ArrayRef<int64_t> upper) {
  auto constants = [&](ArrayRef<int64_t> corner) {
    return llvm::map_to_vector(corner, [&](int64_t bound) -> Value {
      return arith::ConstantIndexOp::create(builder, bound);
    });
  };
  SmallVector<Value> from = constants(lower), to = constants(upper);
  auto sweep = SweepOp::create(builder, from, to);
  builder.setInsertionPointToStart(sweep.getBody());
  builder.setInsertionPoint(YieldOp::create(builder));
  return sweep;
}

namespace {

struct Point {
  SmallVector<Value, 3> indices;
  SmallVector<int64_t, 3> offsets;
};

/// `present` is null if the cell is always written.
struct Cell {
  Value value, present;
};

/// Builds the sweep of one store.
class StoreConverter {
public:
  StoreConverter(StoreOp store, DenseMap<Operation *, Value> &snapshots)
      : store(store), builder(store.getLoc(), store), snapshots(snapshots) {}
  LogicalResult convert();

private:
  FailureOr<Cell> evaluate(Value temp, const Point &point, Value mask);
  FailureOr<Cell> read(LoadOp load, const Point &point, Value mask);
  FailureOr<SmallVector<Cell>> inlineApply(ApplyOp apply, const Point &point, Value mask);
  FailureOr<Cell> splice(CombineOp combine, unsigned result, const Point &point, Value mask);
  bool isOverwritten(LoadOp load, const Point &point);
  Value coordinate(const Point &point, unsigned dim, int64_t more = 0);
  Value both(Value mask, Value condition) {
    return mask && condition ? arith::AndIOp::create(builder, mask, condition)
                             : (mask ? mask : condition);
  }

  StoreOp store;
  ImplicitLocOpBuilder builder;
  DenseMap<Operation *, Value> &snapshots;
  Point here;
  /// The results of each apply at each point, so that chains of them don't grow exponentially.
  std::map<std::pair<SmallVector<const void *>, SmallVector<int64_t, 3>>, SmallVector<Cell>>
      inlined;
};

} // namespace

Value StoreConverter::coordinate(const Point &point, unsigned dim, int64_t more) {
  return builder.createOrFold<arith::AddIOp>(
      point.indices[dim], arith::ConstantIndexOp::create(builder, point.offsets[dim] + more));
}

bool StoreConverter::isOverwritten(LoadOp load, const Point &point) {
  Value field = load.getSource();
  if (field == store.getField() && (point.indices != here.indices || point.offsets != here.offsets))
    return true;
  // A loop that carries the field may write it under another name.
  return llvm::any_of(field.getUsers(), [&](Operation *user) {
    if (!isa<StoreOp, LoopOp>(user))
      return false;
    Operation *writer = load->getBlock()->findAncestorOpInBlock(*user);
    Operation *reader = load->getBlock()->findAncestorOpInBlock(*store);
    return writer && load->isBeforeInBlock(writer) &&
           (writer->isBeforeInBlock(reader) || (writer == reader && reader != store));
  });
}

FailureOr<Cell> StoreConverter::read(LoadOp load, const Point &point, Value mask) {
  Value field = load.getSource();
  auto type = cast<FieldType>(field.getType());
  if (isOverwritten(load, point)) {
    Value &copy = snapshots[load];
    if (!copy && !type.hasStaticBounds())
      return load.emitError(
          "this field must be copied before it is overwritten, so it needs bounds");
    if (!copy) {
      copy = addScratchField(load->getParentOfType<func::FuncOp>(), type);
      ImplicitLocOpBuilder early(load.getLoc(), load);
      SweepOp sweep = openSweep(early, type.getLower(), type.getUpper());
      SmallVector<int64_t> none(type.getRank());
      Value cell = ReadOp::create(early, type.getElementType(), field, sweep.getCoordinates(), none,
                                  Value());
      WriteOp::create(early, cell, copy, sweep.getCoordinates(), none, Value());
    }
    field = copy;
  }
  return Cell{
      ReadOp::create(builder, type.getElementType(), field, point.indices, point.offsets, mask)};
}

FailureOr<SmallVector<Cell>> StoreConverter::inlineApply(ApplyOp apply, const Point &point,
                                                         Value mask) {
  IRMapping values;
  DenseMap<Value, Value> presence;
  values.map(apply.getBody()->getArguments(), apply.getArgs());
  for (Operation &op : apply.getBody()->without_terminator()) {
    builder.setLoc(op.getLoc());
    Point there;
    if (auto access = dyn_cast<AccessOp>(op)) {
      for (auto [own, offset] : llvm::enumerate(access.getOffset().getValues())) {
        size_t dim = access.getOffsetMapping() ? access.getOffsetMapping()->getValues()[own] : own;
        if (dim >= point.indices.size())
          return op.emitError("this follows a dimension that the apply lacks");
        there.indices.push_back(point.indices[dim]);
        there.offsets.push_back(point.offsets[dim] + offset);
      }
    } else if (auto dynamic = dyn_cast<DynAccessOp>(op)) {
      for (Value index : dynamic.getIndices())
        there.indices.push_back(values.lookup(index));
      there.offsets.resize(there.indices.size());
    }

    if (isa<AccessOp, DynAccessOp>(op)) {
      FailureOr<Cell> cell = evaluate(values.lookup(op.getOperand(0)), there, mask);
      if (failed(cell))
        return failure();
      values.map(op.getResult(0), cell->value);
    } else if (auto index = dyn_cast<IndexOp>(op)) {
      uint64_t dim = index.getDim().getZExtValue();
      if (dim >= std::min(point.indices.size(), index.getOffset().getValues().size()))
        return op.emitError("this asks for a dimension that the apply lacks");
      values.map(index.getResult(), coordinate(point, dim, index.getOffset().getValues()[dim]));
    } else if (auto result = dyn_cast<StoreResultOp>(op)) {
      Value cell = result.getValue();
      values.map(result.getResult(),
                 cell ? values.lookup(cell)
                      : arith::ConstantOp::create(
                            builder, builder.getZeroAttr(cellTypeOf(result.getType()))));
      if (!cell)
        presence[result] = arith::ConstantIntOp::create(builder, 0, 1);
    } else if (op.getNumRegions() == 0) {
      builder.clone(op, values);
    } else if (!isa<ReduceOp>(op)) {
      return op.emitError("an apply cannot hold control flow").attachNote() << "use 'arith.select'";
    }
  }
  OperandRange returned = apply.getBody()->getTerminator()->getOperands();
  // Under `unroll`, the first operand for each result is the cell at the point itself.
  SmallVector<Cell> cells;
  for (size_t at = 0; at < returned.size(); at += returned.size() / apply.getNumResults())
    cells.push_back({values.lookup(returned[at]), presence.lookup(returned[at])});
  return cells;
}

FailureOr<Cell> StoreConverter::splice(CombineOp combine, unsigned result, const Point &point,
                                       Value mask) {
  uint64_t dim = combine.getDim().getZExtValue();
  if (dim >= point.indices.size())
    return combine.emitError("this splices along a dimension that the temps lack");
  Value at = coordinate(point, dim);
  Value seam = arith::ConstantIndexOp::create(builder, combine.getIndex().getSExtValue());
  Value below = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, at, seam);
  Value above = arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, at, seam);
  auto side = [&](Value temp, Value condition) -> FailureOr<Cell> {
    FailureOr<Cell> cell = evaluate(temp, point, both(mask, condition));
    return failed(cell) ? cell : Cell{cell->value, both(cell->present, condition)};
  };
  size_t pairs = combine.getLower().size(), lowerOnly = combine.getLowerext().size();
  if (result >= pairs + lowerOnly)
    return side(combine.getUpperext()[result - pairs - lowerOnly], above);
  if (result >= pairs)
    return side(combine.getLowerext()[result - pairs], below);
  FailureOr<Cell> low = side(combine.getLower()[result], below);
  FailureOr<Cell> high = side(combine.getUpper()[result], above);
  if (failed(low) || failed(high))
    return failure();
  return Cell{arith::SelectOp::create(builder, below, low->value, high->value),
              arith::OrIOp::create(builder, low->present, high->present)};
}

FailureOr<Cell> StoreConverter::evaluate(Value temp, const Point &point, Value mask) {
  Operation *op = temp.getDefiningOp();
  if (!isa_and_present<LoadOp, ApplyOp, CombineOp>(op))
    return emitError(temp.getLoc(), "a temp must come from a load, an apply or a combine");
  if (rankOf(temp.getType()) != point.indices.size())
    return op->emitError() << "this is used with " << point.indices.size() << " subscripts";
  unsigned result = cast<OpResult>(temp).getResultNumber();
  if (auto load = dyn_cast<LoadOp>(op))
    return read(load, point, mask);
  if (auto combine = dyn_cast<CombineOp>(op))
    return splice(combine, result, point, mask);

  SmallVector<const void *> key{op, mask.getAsOpaquePointer()};
  for (Value index : point.indices)
    key.push_back(index.getAsOpaquePointer());
  SmallVector<Cell> &cells = inlined[{key, point.offsets}];
  if (cells.empty()) {
    FailureOr<SmallVector<Cell>> computed = inlineApply(cast<ApplyOp>(op), point, mask);
    if (failed(computed))
      return failure();
    cells = *computed;
  }
  return cells[result];
}

LogicalResult StoreConverter::convert() {
  SweepOp sweep = openSweep(builder, store.getBounds().getLower(), store.getBounds().getUpper());
  here.indices.assign(sweep.getCoordinates().begin(), sweep.getCoordinates().end());
  here.offsets.resize(sweep.getRank());
  FailureOr<Cell> cell = evaluate(store.getTemp(), here, {});
  if (failed(cell))
    return failure();
  WriteOp::create(builder, store.getLoc(), cell->value, store.getField(), here.indices,
                  here.offsets, cell->present);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*sweep.getBody())))
    if (isOpTriviallyDead(&op))
      op.erase();
  return success();
}

static TempType tempLike(Type field) {
  return TempType::get(field.getContext(), rankOf(field), cellTypeOf(field), {}, {});
}

/// Gives an apply temps for the fields that it reads, and results for those that it writes.
static void useValues(ApplyOp apply) {
  ImplicitLocOpBuilder builder(apply.getLoc(), apply);
  for (auto [operand, argument] :
       llvm::zip(apply.getArgsMutable(), apply.getBody()->getArguments())) {
    if (isa<FieldType>(argument.getType())) {
      argument.setType(tempLike(argument.getType()));
      operand.set(LoadOp::create(builder, argument.getType(), operand.get()));
    }
  }
  if (apply.getDest().empty())
    return;
  auto types = llvm::map_to_vector(apply.getDest().getTypes(),
                                   [](Type field) -> Type { return tempLike(field); });
  auto values = ApplyOp::create(builder, types, apply.getArgs(), ValueRange(), nullptr);
  values.getRegion().takeBody(apply.getRegion());
  for (auto [temp, field] : llvm::zip(values.getTemps(), apply.getDest()))
    StoreOp::create(builder, temp, field, apply.getBoundsAttr());
  apply.erase();
}

static void convertLoop(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  auto toIndex = [&](Value value) {
    return value.getType().isIndex()
               ? value
               : builder.createOrFold<arith::IndexCastOp>(builder.getIndexType(), value);
  };
  Value first = toIndex(loop.getLowerBound()), stride = toIndex(loop.getStep());
  Value span = builder.createOrFold<arith::SubIOp>(toIndex(loop.getUpperBound()), first);
  Value slack =
      builder.createOrFold<arith::SubIOp>(stride, arith::ConstantIndexOp::create(builder, 1));
  Value steps = builder.createOrFold<arith::DivSIOp>(
      builder.createOrFold<arith::AddIOp>(span, slack), stride);
  auto converted = LoopOp::create(builder, steps, loop.getInitArgs());
  builder.setInsertionPointToStart(converted.getBody());
  Value counter = builder.createOrFold<arith::AddIOp>(
      builder.createOrFold<arith::MulIOp>(converted.getStep(), stride), first);
  if (Type type = loop.getInductionVar().getType(); !type.isIndex())
    counter = arith::IndexCastOp::create(builder, type, counter);
  loop.getInductionVar().replaceAllUsesWith(counter);
  for (auto [old, carried] : llvm::zip(loop.getRegionIterArgs(), converted.getCarried()))
    old.replaceAllUsesWith(carried);
  Operation *yield = loop.getBody()->getTerminator();
  converted.getBody()->getOperations().splice(converted.getBody()->end(),
                                              loop.getBody()->getOperations());
  NextOp::create(builder, yield->getOperands(), Value());
  yield->erase();
  loop->replaceAllUsesWith(converted.getFinals());
  loop.erase();
}

/// Leaves only arguments as fields, and only loads, applies and combines as temps.
static LogicalResult removeViews(func::FuncOp function, Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value replacement;
  if (isa<CastOp, ExternalLoadOp>(op)) {
    replacement = op->getOperand(0);
    if (replacement.getType() != op->getResult(0).getType() &&
        (replacement.getParentBlock() != &function.front() || replacement.getDefiningOp()))
      return op->emitError("only an argument of the function can be given other bounds");
    replacement.setType(op->getResult(0).getType());
  } else if (auto alloc = dyn_cast<AllocOp>(op)) {
    replacement = addScratchField(function, alloc.getType());
  } else if (auto buffer = dyn_cast<BufferOp>(op)) {
    replacement = buffer.getSource();
    if (auto field = dyn_cast<FieldType>(buffer.getType())) {
      if (!field.hasStaticBounds())
        return op->emitError("a buffer needs bounds");
      replacement = addScratchField(function, field);
      StoreOp::create(builder, buffer.getSource(), replacement,
                      BoundsAttr::get(op->getContext(), field.getLower(), field.getUpper()));
    }
  } else if (auto back = dyn_cast<ExternalStoreOp>(op)) {
    if (back.getField() != back.getTarget())
      return op->emitError("a field can only be handed back to the storage that it came from");
  } else {
    return success();
  }
  if (replacement)
    op->getResult(0).replaceAllUsesWith(replacement);
  op->erase();
  return success();
}

static bool isTimer(StringRef name) { return name == "timer_start" || name == "timer_end"; }

static void removeTimers(func::FuncOp function) {
  llvm::SetVector<Operation *> timing;
  function.walk([&](func::CallOp call) {
    if (isTimer(call.getCallee()))
      timing.insert(call);
  });
  for (unsigned next = 0; next < timing.size(); ++next)
    for (Operation *user : timing[next]->getUsers())
      if (user->getName().getStringRef() == "llvm.store")
        timing.insert(user);
  for (Operation *op : llvm::reverse(timing))
    if (op->use_empty())
      op->erase();
}

static LogicalResult convertFunction(func::FuncOp function) {
  removeTimers(function);
  if (function.walk([&](Operation *op) -> WalkResult { return removeViews(function, op); })
          .wasInterrupted())
    return failure();
  function.walk(useValues);
  for (scf::ForOp loop : llvm::to_vector(function.getOps<scf::ForOp>()))
    convertLoop(loop);

  DenseMap<Operation *, Value> snapshots;
  SmallVector<Operation *> replaced;
  function.walk([&](Operation *op) {
    if (isa<LoadOp, ApplyOp, CombineOp, StoreOp>(op))
      replaced.push_back(op);
  });
  for (Operation *op : replaced)
    if (auto store = dyn_cast<StoreOp>(op);
        store && failed(StoreConverter(store, snapshots).convert()))
      return failure();
  for (Operation *op : llvm::reverse(replaced)) {
    if (!op->use_empty())
      return op->emitError("this temp leaves the function or its loop; store it to a field");
    op->erase();
  }

  function.setType(FunctionType::get(function.getContext(), function.front().getArgumentTypes(),
                                     function.getResultTypes()));
  llvm::BitVector foreign(function.getNumArguments());
  for (BlockArgument argument : function.getArguments()) {
    unsigned number = argument.getArgNumber();
    foreign[number] =
        !isa<FieldType>(argument.getType()) && !argument.getType().isIntOrIndexOrFloat();
    if (foreign[number] && !argument.use_empty())
      return argument.user_begin()->emitError("a kernel takes only fields and scalars");
    if (Attribute name = function.removeArgAttr(number, "llvm.name"))
      function.setArgAttr(number, nameAttrName, name);
  }
  function->setAttr(kernelAttrName, UnitAttr::get(function.getContext()));
  return function.eraseArguments(foreign);
}

namespace {
struct ConvertApply : tessera::impl::ConvertApplyToSweepBase<ConvertApply> {
  void runOnOperation() override {
    auto functions = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    auto findXdslOp = [](Operation *op) {
      return isa<ApplyOp, StoreOp>(op) ? WalkResult::interrupt() : WalkResult::advance();
    };
    for (func::FuncOp function : functions)
      if (function.walk(findXdslOp).wasInterrupted() && failed(convertFunction(function)))
        return signalPassFailure();
    for (func::FuncOp function : functions)
      if (isTimer(function.getName()) && SymbolTable::symbolKnownUseEmpty(function, getOperation()))
        function.erase();
  }
};
} // namespace
