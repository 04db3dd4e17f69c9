// Joins sweeps whose points need nothing of each other's neighbours.
#include "backend-llvm/Boxes.h"
#include "backend-llvm/Dependences.h"
#include "backend-llvm/Passes.h"
#include "backend-llvm/Temporaries.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using tessera::stencil::Subscript;
using tessera::stencil::SweepOp;

namespace tessera::host {

#define GEN_PASS_DEF_HOSTFUSESWEEPS
#include "backend-llvm/Passes.h.inc"

namespace {

/// Past these, a loop along a row runs out of registers for its addresses and its vectors.
constexpr size_t mostFields = 16, mostOperations = 256;
/// How many sweeps one may pass on its way to an earlier one.
constexpr size_t furthestMove = 16;

struct Candidate {
  SweepOp sweep;
  SmallVector<stencil::Access> accesses = stencil::accessesOf(sweep);
};

bool areApart(const stencil::Access &a, const stencil::Access &b) {
  return llvm::any_of(llvm::seq<unsigned>(a.subscripts.size()), [&](unsigned dim) {
    std::optional<Span> first = spanOf(a, dim), second = spanOf(b, dim);
    return first && second &&
           (difference(second->begin, first->end).value_or(-1) >= 0 ||
            difference(first->begin, second->end).value_or(-1) >= 0);
  });
}

/// Whether two accesses over one box touch the same cell at the same point, and at no other.
bool arePointwise(const stencil::Access &a, const stencil::Access &b) {
  return isOneToOne(a) && llvm::equal(a.subscripts, b.subscripts, [](auto &x, auto &y) {
           return areAlike(x, y) && x.offset == y.offset;
         });
}

/// Whether all pairs of accesses that may touch one cell, and don't only read it, pass the test.
bool allConflicts(const Candidate &a, const Candidate &b,
                  function_ref<bool(const stencil::Access &, const stencil::Access &)> test) {
  for (const stencil::Access &x : a.accesses)
    for (const stencil::Access &y : b.accesses)
      if (x.field == y.field && (x.writes || y.writes) && !areApart(x, y) && !test(x, y))
        return false;
  return true;
}

/// Tiles need each sweep to be at one place, so walls at opposite ends stay apart.
bool writesWhere(const Candidate &a, const Candidate &b) {
  auto isBeside = [](const Subscript &x, const Subscript &y) {
    if (x.kind == Subscript::Fixed && y.kind == Subscript::Fixed)
      return difference(Position::of(x.index) + x.offset, Position::of(y.index) + y.offset) == 0;
    return x.kind == Subscript::Shifted && areAlike(x, y) && std::abs(x.offset - y.offset) <= 1;
  };
  return llvm::all_of(a.accesses, [&](const stencil::Access &x) {
    return !x.writes || llvm::any_of(b.accesses, [&](const stencil::Access &y) {
      return y.writes && llvm::equal(x.subscripts, y.subscripts, isBeside);
    });
  });
}

bool haveOneBox(SweepOp a, SweepOp b) {
  auto isSame = [](Value x, Value y) { return difference(Position::of(x), Position::of(y)) == 0; };
  return llvm::equal(a.getLower(), b.getLower(), isSame) &&
         llvm::equal(a.getUpper(), b.getUpper(), isSame) && a.getCondition() == b.getCondition();
}

bool hasInputsBefore(SweepOp sweep, Operation *place) {
  llvm::SetVector<Value> inputs;
  getUsedValuesDefinedAbove(sweep.getRegion(), inputs);
  return llvm::all_of(inputs, [&](Value input) {
    Operation *op = input.getDefiningOp();
    return !op || op->getBlock() != place->getBlock() || op->isBeforeInBlock(place);
  });
}

class Fuser {
public:
  Fuser(const Target &target, Substitutes substitutes)
      : target(target), substitutes(std::move(substitutes)) {}

  void run(Block &block) {
    SmallVector<Candidate, 0> earlier;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (isa<stencil::LoopOp>(op))
        earlier.clear();
      if (auto sweep = dyn_cast<SweepOp>(op); sweep && !joinEarlier({sweep}, earlier))
        earlier.push_back({sweep});
    }
  }

private:
  bool joinEarlier(const Candidate &second, MutableArrayRef<Candidate> earlier) {
    for (Candidate &first : llvm::reverse(earlier.take_back(furthestMove))) {
      if (canJoin(first, second) && gains(first, second)) {
        join(first.sweep, second.sweep);
        first = {first.sweep};
        return true;
      }
      if (!allConflicts(first, second, [](auto &, auto &) { return false; }) ||
          spoilsRecomputing(first, second))
        return false;
    }
    return false;
  }

  static bool canJoin(const Candidate &first, const Candidate &second) {
    auto isPlain = [](SweepOp sweep) {
      return sweep.getRank() > 0 && !sweep.getOrdered() && sweep.getNumResults() == 0;
    };
    return isPlain(first.sweep) && isPlain(second.sweep) && haveOneBox(first.sweep, second.sweep) &&
           hasInputsBefore(second.sweep, first.sweep) && allConflicts(first, second, arePointwise);
  }

  bool spoilsRecomputing(const Candidate &first, const Candidate &second) const {
    auto inputs = substitutes.find(first.sweep);
    return inputs != substitutes.end() && llvm::any_of(second.accesses, [&](auto &access) {
             return access.writes && inputs->second.contains(access.field);
           });
  }

  bool gains(const Candidate &first, const Candidate &second) const {
    DenseSet<Value> fields;
    for (const stencil::Access &access : first.accesses)
      fields.insert(access.field);
    SweepOp a = first.sweep, b = second.sweep;
    // An edge shares no loads, but one stage costs less than two.
    bool saves = llvm::any_of(second.accesses, [&](const stencil::Access &access) {
      return fields.contains(access.field) || access.subscripts.size() > b.getRank();
    });
    for (const stencil::Access &access : second.accesses)
      fields.insert(access.field);
    size_t operations = a.getBody()->getOperations().size() + b.getBody()->getOperations().size();
    return saves && fields.size() <= mostFields && operations <= mostOperations &&
           writesWhere(first, second) && writesWhere(second, first) &&
           !spoilsRecomputing(first, second) && !spoilsRecomputing(second, first) &&
           chooseShape(a, target).lanes == chooseShape(b, target).lanes;
  }

  void join(SweepOp first, SweepOp second) {
    OpBuilder builder(first.getBody()->getTerminator());
    IRMapping values;
    values.map(second.getCoordinates(), first.getCoordinates());
    for (Operation &op : second.getBody()->without_terminator())
      builder.clone(op, values);
    DenseSet<Value> inputs = substitutes.lookup(second);
    substitutes[first].insert_range(inputs);
    substitutes.erase(second);
    second.erase();
  }

  const Target &target;
  Substitutes substitutes;
};

struct HostFuseSweepsPass : impl::HostFuseSweepsBase<HostFuseSweepsPass> {
  using HostFuseSweepsBase::HostFuseSweepsBase;

  void runOnOperation() override {
    std::optional<Target> target = Target::named(isa);
    if (!target) // host-schedule reports it
      return;
    for (auto kernel : getOperation().getOps<func::FuncOp>()) {
      if (!kernel->hasAttr(stencil::kernelAttrName))
        continue;
      Fuser(*target, Substitutes()).run(kernel.front());
      for (stencil::LoopOp loop : llvm::to_vector(kernel.getOps<stencil::LoopOp>())) {
        Fuser(*target, substitutesIn(loop, *target)).run(*loop.getBody());
        recomputeTemporaries(loop, *target);
      }
    }
  }
};

} // namespace
} // namespace tessera::host
