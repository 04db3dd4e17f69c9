// The cost model. The launcher evaluates it for each mapping that it considers.
#include "lowering/csl-stencil/CslStencil.h"
#include "lowering/csl-stencil/Describe.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;

namespace tessera::csl_stencil {

// Costs in half cycles: of starting a vector operation, of a scalar one, of a hop through a PE, and
// of one that only adds to what passes through.
constexpr int64_t startCost = 12, scalarCost = 3, hopCost = 50, passCost = 22;
// Bytes: of the memcpy library with a stack, of a descriptor of one dimension or more with the code
// that loads it, of a scalar operation, and of the library code of a division or a maths function.
// They err on the high side, as only the CSL compiler knows the true size.
constexpr int64_t systemBytes = 5120, runBytes = 16, boxBytes = 24, scalarBytes = 8,
                  libraryBytes = 1024;

namespace {

/// A sum of formulas with constant weights, which stays short however many ops add to it.
class Sum {
public:
  void add(const Formula &term, int64_t weight) { weights[term.str()] += weight; }
  Formula total() const {
    Formula sum;
    for (const auto &[term, weight] : weights)
      sum = sum + weight * Formula::parse(term);
    return sum;
  }

private:
  std::map<std::string, int64_t> weights;
};

struct Costs {
  Sum bytes, halfCycles;
};

} // namespace

static Formula productOf(ValueRange counts) {
  Formula product = 1;
  for (Value count : counts)
    product = product * Formula::of(count).value_or(1);
  return product;
}

static bool callsLibrary(Operation *op) {
  return isa<arith::DivFOp>(op) ||
         (isa<math::MathDialect>(op->getDialect()) && !isa<math::AbsFOp, math::IsNaNOp>(op));
}

/// How often a region runs each time that its op does. A branch at run time is taken to be taken.
static Formula tripsOf(Region &region) {
  Operation *op = region.getParentOp();
  if (auto apply = dyn_cast<ApplyOp>(op))
    return productOf(apply.getCounts());
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return productOf(loop.getUpperBound());
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return &region == &branch.getThenRegion();
  // The time loop outweighs what comes before and after it.
  return isa<scf::WhileOp>(op) ? 16 : 1;
}

static int64_t descriptorBytes(Value operand) {
  WindowOp window = windowOf(operand);
  if (!window)
    return 0;
  Value outer;
  for (auto [count, pitch] : llvm::zip(window.getCounts(), window.getPitches())) {
    if (isOneInteger(count))
      continue;
    if (outer && !leavesNoGap(outer, pitch, count))
      return boxBytes;
    outer = pitch;
  }
  return runBytes;
}

static void addOp(Operation *op, const Formula &times, Costs &costs) {
  auto addVector = [&](Value window, int64_t perWord, int64_t operations, int64_t descriptors,
                       const Formula &rounds = 1) {
    costs.halfCycles.add(times * rounds * productOf(windowOf(window).getCounts()),
                         perWord * operations);
    costs.halfCycles.add(times * rounds, startCost * operations);
    costs.bytes.add(1, descriptorBytes(window) * descriptors);
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](ReserveOp reserve) { costs.bytes.add(*Formula::of(reserve.getSize()) + 4, 4); })
      .Case([&](memref::AllocOp alloc) { costs.bytes.add(productOf(alloc.getOperands()) + 4, 4); })
      .Case([&](VectorOp vector) {
        addVector(vector.getTarget(), vector.getKind() >= VectorKind::Mul ? 2 : 1, 1, 0);
        for (Value operand : vector->getOperands())
          costs.bytes.add(1, descriptorBytes(operand));
      })
      .Case([&](ExchangeOp exchange) {
        for (Value source : exchange.getSources())
          addVector(source, 2, 2, 3);
      })
      .Case([&](ShiftOp shift) {
        addVector(shift.getSource(), 2, 2, 5, productOf(shift.getRounds()));
      })
      .Case([&](MulticastSumOp multicast) { addVector(multicast.getSum(), 2, 5, 15); })
      .Case([&](RelaySumOp relay) {
        int64_t roles = static_cast<int64_t>(relay.getTerms().size()) + 1;
        addVector(relay.getSum(), 2, roles, 3 * roles);
      })
      .Case([&](BroadcastOp spread) {
        Formula line = Formula::parse(spread.getAxis() == Axis::X ? "pes_x" : "pes_y");
        Formula pes = spread.getAmong().empty() ? line : 2;
        addVector(spread.getWindow(), 2, 1, 8, pes);
        costs.halfCycles.add(times * pes, hopCost);
      })
      .Case([&](AllReduceOp reduce) {
        addVector(reduce.getWindow(), 2, 6, 16);
        costs.halfCycles.add(times * Formula::parse("div(pes_x + pes_y, 2)"),
                             reduce.getInbox() ? hopCost : passCost);
      })
      .Case([&](SumOp sum) {
        costs.bytes.add(1, 4 * runBytes);
        costs.halfCycles.add(times * productOf(sum.getCount()), 3);
      })
      .Case([&](LargestOp largest) { addVector(largest.getWindow(), 2, 1, 1); })
      .Case<WindowOp, NoteOp, ParamOp, PlaceOp, CoordinateOp, SectionOp, YieldOp, scf::YieldOp>(
          [](Operation *) {})
      .Default([&](Operation *) {
        if (op->getNumResults() == 1 && Formula::of(op->getResult(0)))
          return;
        costs.bytes.add(1, scalarBytes);
        costs.halfCycles.add(times, callsLibrary(op) ? 30 * scalarCost : scalarCost);
      });
}

static void addRegion(Region &region, const Formula &times, Costs &costs) {
  for (Operation &op : region.getOps()) {
    auto branch = dyn_cast<scf::IfOp>(op);
    if (branch && isScheduleChoice(branch.getCondition())) {
      // CSL compiles only the schedule that the launcher chose.
      Costs taken, other;
      addRegion(branch.getThenRegion(), times, taken);
      addRegion(branch.getElseRegion(), times, other);
      for (Sum Costs::*sum : {&Costs::bytes, &Costs::halfCycles})
        (costs.*sum)
            .add(Formula::call("pick", {*Formula::of(branch.getCondition()), (taken.*sum).total(),
                                        (other.*sum).total()}),
                 1);
      continue;
    }
    addOp(&op, times, costs);
    for (Region &inner : op.getRegions())
      addRegion(inner, times * tripsOf(inner), costs);
  }
}

Estimate estimate(func::FuncOp function) {
  Costs costs;
  costs.bytes.add(1, systemBytes);
  DenseSet<OperationName> linked;
  function.walk([&](Operation *op) {
    if (callsLibrary(op) && linked.insert(op->getName()).second)
      costs.bytes.add(1, libraryBytes);
  });
  addRegion(function.getBody(), 1, costs);
  return {costs.bytes.total(), Formula::call("div", {costs.halfCycles.total(), 2})};
}

} // namespace tessera::csl_stencil
