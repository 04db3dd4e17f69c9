// The cost model. The launcher evaluates it for each mapping that it considers.
#include "lowering/csl-stencil/CslStencil.h"
#include "lowering/csl-stencil/Describe.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;

namespace tessera::csl_stencil {

// Costs in half cycles: of starting a vector operation, of a scalar one, and of a hop through a PE.
constexpr int64_t startCost = 12, scalarCost = 3, hopCost = 50;
// Bytes: of the memcpy library with a stack, of a descriptor with the code that loads it, and of a
// scalar operation. They err on the high side, as only the CSL compiler knows the true size.
constexpr int64_t systemBytes = 5120, descriptorBytes = 16, scalarBytes = 8;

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

static void addOp(Operation *op, const Formula &times, Costs &costs) {
  auto addVector = [&](Value window, int64_t perWord, int64_t operations, int64_t descriptors,
                       const Formula &rounds = 1) {
    costs.halfCycles.add(times * rounds * productOf(windowOf(window).getCounts()),
                         perWord * operations);
    costs.halfCycles.add(times * rounds, startCost * operations);
    costs.bytes.add(1, descriptorBytes * descriptors);
  };
  auto addChain = [&](Axis axis, Value window) {
    Formula pes = Formula::parse(axis == Axis::X ? "pes_x" : "pes_y");
    addVector(window, 2, 1, 8, pes);
    costs.halfCycles.add(times * pes, hopCost);
  };
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](ReserveOp reserve) { costs.bytes.add(*Formula::of(reserve.getSize()) + 4, 4); })
      .Case([&](memref::AllocOp alloc) { costs.bytes.add(productOf(alloc.getOperands()) + 4, 4); })
      .Case([&](VectorOp vector) {
        addVector(vector.getTarget(), vector.getKind() >= VectorKind::Mul ? 2 : 1, 1, 3);
      })
      .Case([&](ExchangeOp exchange) {
        for (Value source : exchange.getSources())
          addVector(source, 2, 2, 4);
      })
      .Case([&](ShiftOp shift) {
        addVector(shift.getSource(), 2, 2, 8, productOf(shift.getRounds()));
      })
      .Case([&](MulticastSumOp multicast) { addVector(multicast.getSum(), 2, 5, 15); })
      .Case([&](RelaySumOp relay) {
        int64_t roles = static_cast<int64_t>(relay.getTerms().size()) + 1;
        addVector(relay.getSum(), 2, roles, 3 * roles);
      })
      .Case<PassOnOp, TakeOverOp, BroadcastOp>(
          [&](auto line) { addChain(line.getAxis(), line.getWindow()); })
      .Case<WindowOp, NoteOp, ParamOp, PlaceOp, CoordinateOp>([](Operation *) {})
      .Default([&](Operation *) {
        if (op->getNumResults() == 1 && Formula::of(op->getResult(0)))
          return;
        costs.bytes.add(1, scalarBytes);
        bool isSlow = isa<arith::DivFOp>(op) || isa<math::MathDialect>(op->getDialect());
        costs.halfCycles.add(times, isSlow ? 30 * scalarCost : scalarCost);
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
    auto apply = dyn_cast<ApplyOp>(op);
    for (Region &inner : op.getRegions())
      addRegion(inner, apply ? times * productOf(apply.getCounts()) : times, costs);
  }
}

Estimate estimate(func::FuncOp function) {
  Costs costs;
  costs.bytes.add(1, systemBytes);
  addRegion(function.getBody(), 1, costs);
  return {costs.bytes.total(), Formula::call("div", {costs.halfCycles.total(), 2})};
}

} // namespace tessera::csl_stencil
