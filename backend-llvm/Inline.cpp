#include "backend-llvm/Inline.h"

#include "backend-llvm/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using tessera::stencil::SweepOp;

namespace tessera::host {

bool isWorthInlining(const Phase &phase) {
  constexpr size_t mostOperations = 100;
  size_t operations = 0;
  for (SweepOp sweep : phase.sweeps)
    operations += sweep.getBody()->getOperations().size();
  return operations <= mostOperations;
}

/// Short rows have no time to repay lane shifts or prefetches. A single row is left to LLVM: the
/// next sweep would wait for its masked stores.
static Shape inlineShapeOf(SweepOp sweep, const Target &target) {
  Shape shape = chooseShape(sweep, target, /*largestBlock=*/2);
  if (sweep.getRank() < 2 || shape.ends != Ends::Masked)
    return {};
  return {.lanes = shape.lanes, .block = shape.block, .ends = Ends::Masked};
}

Value isTiny(Emitter &b, const Phase &phase, const Target &target) {
  constexpr int64_t mostVectors = 80;
  Value all;
  for (SweepOp sweep : phase.sweeps) {
    Value points = b.index(1);
    for (auto [begin, end] : llvm::zip(sweep.getLower(), sweep.getUpper()))
      points = b.mul(points, b.max(b.sub(end, begin), b.index(0)));
    all = b.both(all, b.less(points, b.index(mostVectors * chooseShape(sweep, target).lanes)));
  }
  return all ? all : b.constant(b.getBoolAttr(true));
}

static Value descriptorOrScalar(Value value) {
  auto field = value.getDefiningOp<mem::FieldOp>();
  return field ? field.getDescriptor() : value;
}

/// The kernel's own fields go when its phases do, so the copy gets new ones.
static void copyOp(Emitter &b, Operation &op, IRMapping &values, const Target &target) {
  auto sweep = dyn_cast<SweepOp>(op);
  if (!sweep) {
    b.clone(op, values);
    return;
  }
  IRMapping own = values;
  for (const stencil::Access &access : stencil::accessesOf(sweep))
    if (!own.contains(access.field))
      own.map(access.field, b.clone(*access.field.getDefiningOp())->getResult(0));
  auto copy = cast<SweepOp>(b.clone(op, own));
  inlineShapeOf(copy, target).attachTo(copy);
  values.map(sweep.getResults(), copy.getResults());
}

static SmallVector<Value> emitSweeps(Emitter &b, const Phase &phase, Value steps,
                                     const Target &target) {
  SmallVector<Value> results = {steps};
  IRMapping values;
  for (SweepOp sweep : phase.sweeps)
    for (Value result : sweep.getResults())
      results.push_back(b.variable(b.zero(result.getType())));
  b.when(b.less(b.index(0), steps), [&] {
    Value *variable = results.begin() + 1;
    for (SweepOp sweep : phase.sweeps) {
      copyOp(b, *sweep, values, target);
      for (Value result : sweep.getResults())
        b.store(values.lookup(result), *variable++);
    }
  });
  for (Value &result : llvm::drop_begin(results))
    result = b.load(result);
  return results;
}

SmallVector<Value> emitInline(Emitter &b, const Phase &phase, Value steps, const Target &target) {
  // LLVM would take long to unroll loops that are too short to gain from it.
  if (!phase.sweeps.empty() && llvm::all_of(phase.sweeps, [&](SweepOp sweep) {
        return chooseShape(sweep, target).lanes == 1;
      }))
    SweepOp(phase.sweeps.front())
        ->getParentOfType<FunctionOpInterface>()
        ->setAttr(tunedSweepAttrName, b.getUnitAttr());
  stencil::LoopOp loop = phase.loop;
  if (!loop)
    return emitSweeps(b, phase, steps, target);

  // One variable for each argument of the body: the step, and what is carried.
  SmallVector<Value> variables = {b.variable(b.index(0))};
  for (Value init : loop.getInits())
    variables.push_back(b.variable(descriptorOrScalar(init)));
  Value limit = b.variable(steps);
  auto hasStepsLeft = [&] {
    Value step = b.load(variables.front());
    return b.less(step, b.load(limit));
  };
  b.loopWhile(hasStepsLeft, [&] {
    IRMapping values;
    for (auto [argument, variable] : llvm::zip(loop.getBody()->getArguments(), variables)) {
      Value value = b.load(variable);
      if (isa<stencil::FieldType>(argument.getType()))
        value = mem::FieldOp::create(b, argument.getType(), value);
      values.map(argument, value);
    }
    for (Operation &op : loop.getBody()->without_terminator())
      copyOp(b, op, values, target);

    stencil::NextOp next = loop.getNext();
    Value nextStep = b.add(values.lookup(loop.getStep()), 1);
    b.store(nextStep, variables.front());
    for (auto [value, variable] : llvm::zip(next.getValues(), llvm::drop_begin(variables)))
      b.store(descriptorOrScalar(values.lookupOrDefault(value)), variable);
    if (Value goesOn = next.getCondition())
      b.store(b.select(values.lookupOrDefault(goesOn), steps, nextStep), limit);
  });
  return llvm::map_to_vector(variables, [&](Value variable) { return b.load(variable); });
}

} // namespace tessera::host
