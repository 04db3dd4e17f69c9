#include "backend-llvm/Outliner.h"

#include "runtime/host/Program.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using tessera::stencil::SweepOp;

namespace tessera::host {

static size_t positionOf(Value value, const llvm::SetVector<Value> &values) {
  return llvm::find(values, value) - values.begin();
}

/// A function under construction.
class Outliner::Function : public Emitter {
public:
  Function(Outliner &outliner, Location loc, StringRef name, TypeRange results = {})
      : Emitter(loc, loc.getContext()), outliner(outliner) {
    op = func::FuncOp::create(loc, (outliner.kernel.getName() + "." + name).str(),
                              getFunctionType(bytePointerType(), results));
    op.setPrivate();
    outliner.symbols.insert(op, outliner.kernel->getIterator());
    setInsertionPointToStart(op.addEntryBlock());
    call = op.getArgument(0);
  }

  /// The function's own copy of a value of the kernel.
  Value import(Value value) {
    if (!imported.contains(value))
      imported.map(value, rebuild(value));
    return imported.lookup(value);
  }

  /// `array` is the member of `Call` that points at the slots.
  Value slot(size_t array, Value value) {
    return pointerTo(value.getType(), offset(getPointer(call, array), outliner.stateOffset(value)));
  }

  func::FuncOp finish(ValueRange results = {}) {
    func::ReturnOp::create(*this, results);
    return op;
  }

  Value call;
  IRMapping imported;

private:
  Value rebuild(Value value) {
    stencil::LoopOp loop = outliner.phase.loop;
    if (isa<stencil::FieldType>(value.getType())) {
      InsertionGuard guard(*this); // a sweep takes its fields from outside
      setInsertionPointToStart(&op.front());
      Value descriptor = getPointer(getPointer(call, offsetof(Call, fields)),
                                    outliner.roleOf(value) * sizeof(void *));
      return mem::FieldOp::create(*this, value.getType(), descriptor);
    }
    if (loop && value == loop.getStep())
      return getIndex(call, offsetof(Call, step));
    if (outliner.state.contains(value))
      return load(slot(offsetof(Call, state), value));
    if (!value.getDefiningOp<arith::ConstantOp>() &&
        value.getParentBlock() == &outliner.kernel.front()) {
      outliner.invariants.insert(value);
      return get(getPointer(call, offsetof(Call, invariants)),
                 positionOf(value, outliner.invariants) * sizeof(Slot), value.getType());
    }
    for (Value operand : value.getDefiningOp()->getOperands())
      import(operand);
    clone(*value.getDefiningOp(), imported);
    return imported.lookup(value);
  }

  Outliner &outliner;
  func::FuncOp op;
};

Outliner::Outliner(const Phase &phase, SymbolTable &symbols, func::FuncOp kernel)
    : phase(phase), symbols(symbols), kernel(kernel) {
  if (stencil::LoopOp loop = phase.loop)
    for (Value carried : loop.getCarried())
      (isa<stencil::FieldType>(carried.getType()) ? roles : state).insert(carried);
  for (SweepOp sweep : phase.sweeps) {
    state.insert_range(sweep.getResults());
    for (const stencil::Access &access : stencil::accessesOf(sweep))
      roles.insert(access.field);
  }
}

size_t Outliner::roleOf(Value field) const { return positionOf(field, roles); }

size_t Outliner::stateOffset(Value value) const { return positionOf(value, state) * sizeof(Slot); }

func::FuncOp Outliner::outlineRun(SweepOp sweep, StringRef name,
                                  function_ref<void(SweepOp)> adapt) {
  Function f(*this, sweep.getLoc(), name);
  SmallVector<Value> lower, upper, slots, inits;
  for (unsigned dim = 0; dim < sweep.getRank(); ++dim) {
    size_t range = offsetof(Call, box) + dim * sizeof(Range);
    lower.push_back(f.getIndex(f.call, range + offsetof(Range, begin)));
    upper.push_back(f.getIndex(f.call, range + offsetof(Range, end)));
  }
  for (Value result : sweep.getResults()) {
    slots.push_back(f.slot(offsetof(Call, accumulators), result));
    inits.push_back(f.load(slots.back()));
  }
  visitUsedValuesDefinedAbove(sweep.getRegion(), [&](OpOperand *use) { f.import(use->get()); });
  Value condition = sweep.getCondition() ? f.import(sweep.getCondition()) : Value();

  auto copy = SweepOp::create(f, lower, upper, condition, inits, sweep.getOrdered());
  copy.getRegion().getBlocks().clear();
  sweep.getRegion().cloneInto(&copy.getRegion(), f.imported);
  for (auto [result, slot] : llvm::zip(copy.getResults(), slots))
    f.store(result, slot);
  func::FuncOp function = f.finish();
  adapt(copy);

  // The edges of a sweep differ only in their boxes.
  for (func::FuncOp earlier : runs) {
    if (OperationEquivalence::isRegionEquivalentTo(&earlier.getBody(), &function.getBody(),
                                                   OperationEquivalence::IgnoreLocations)) {
      symbols.erase(function);
      return earlier;
    }
  }
  return runs.emplace_back(function);
}

func::FuncOp Outliner::outlineLocate(SweepOp list, ArrayRef<AccessGroup> groups) {
  Function f(*this, list.getLoc(), "locate");
  Value slots = f.getPointer(f.call, offsetof(Call, accumulators));
  f.imported.map(list.getCoordinates().front(), f.getIndex(f.call, offsetof(Call, box)));
  SweepOp point = SweepOp::create(f, ValueRange(), ValueRange());
  f.setInsertionPointToEnd(point.getBody());
  for (auto [position, group] : llvm::enumerate(groups))
    for (auto [dim, subscript] : llvm::enumerate(group.first.subscripts))
      f.put(slots, (position * maxRank + dim) * sizeof(Slot),
            f.add(f.import(subscript.index), subscript.offset));
  stencil::YieldOp::create(f);
  f.setInsertionPointAfter(point);
  return f.finish();
}

func::FuncOp Outliner::outlineStart(SweepOp sweep) {
  Function f(*this, sweep.getLoc(), "start");
  for (auto [result, init] : llvm::zip(sweep.getResults(), sweep.getInits())) {
    Value first = f.import(init);
    f.store(first, f.slot(offsetof(Call, state), result));
  }
  return f.finish();
}

func::FuncOp Outliner::outlineMerge(SweepOp sweep) {
  Function f(*this, sweep.getLoc(), "merge");
  for (OpResult result : sweep.getResults()) {
    Value total = f.import(result);
    Value part = f.load(f.slot(offsetof(Call, accumulators), result));
    stencil::Reduction kind = *stencil::matchReduction(sweep, result.getResultNumber());
    Value merged = stencil::combine(f, f.getLoc(), kind, total, part);
    f.store(merged, f.slot(offsetof(Call, state), result));
  }
  return f.finish();
}

func::FuncOp Outliner::outlineAdvance() {
  stencil::LoopOp loop = phase.loop;
  Function f(*this, loop.getLoc(), "advance", IndexType::get(loop.getContext()));
  stencil::NextOp next = loop.getNext();
  // All that is read comes from this step, so it is read before anything is stored.
  for (Value operand : next->getOperands())
    if (!isa<stencil::FieldType>(operand.getType()))
      f.import(operand);
  for (auto [carried, value] : llvm::zip(loop.getCarried(), next.getValues()))
    if (state.contains(carried))
      f.store(f.import(value), f.slot(offsetof(Call, state), carried));
  Value goesOn = next.getCondition() ? arith::IndexCastUIOp::create(f, f.getIndexType(),
                                                                    f.import(next.getCondition()))
                                     : f.index(1);
  return f.finish(goesOn);
}

func::FuncOp Outliner::outlineTest(Value condition, StringRef name) {
  Function f(*this, condition.getLoc(), name, IndexType::get(condition.getContext()));
  return f.finish(
      arith::IndexCastUIOp::create(f, f.getIndexType(), f.import(condition)).getResult());
}

} // namespace tessera::host
