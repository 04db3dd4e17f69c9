// Splits a sweep that tests its position into an interior, where the tests fold away, and edges.
#include "backend-llvm/Passes.h"
#include "lowering/stencil/Analysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using tessera::stencil::SweepOp;

namespace tessera::host {

#define GEN_PASS_DEF_HOSTPEELEDGES
#include "backend-llvm/Passes.h.inc"

namespace {

constexpr int64_t widestEdge = 8;

/// An index as a value, or null, plus a constant.
std::pair<Value, int64_t> splitIndex(Value index) {
  APInt constant;
  if (matchPattern(index, m_ConstantInt(&constant)))
    return {nullptr, constant.getSExtValue()};
  auto sum = index.getDefiningOp<arith::AddIOp>();
  if (sum && matchPattern(sum.getRhs(), m_ConstantInt(&constant)))
    return {sum.getLhs(), constant.getSExtValue()};
  return {index, 0};
}

std::optional<int64_t> smallDifference(Value a, Value b) {
  auto [baseA, offsetA] = splitIndex(a);
  auto [baseB, offsetB] = splitIndex(b);
  if (baseA != baseB || !llvm::isInt<32>(offsetA) || !llvm::isInt<32>(offsetB) ||
      std::abs(offsetA - offsetB) > widestEdge)
    return std::nullopt;
  return offsetA - offsetB;
}

struct Interior {
  /// For each dimension, the points to leave out at the start and at the end.
  SmallVector<std::array<int64_t, 2>, 3> margins;
  /// What each test gives there.
  llvm::SmallMapVector<Value, bool, 8> outcomes;
};

Interior findInterior(SweepOp sweep) {
  Interior interior{SmallVector<std::array<int64_t, 2>, 3>(sweep.getRank(), {0, 0})};
  for (auto test : sweep.getOps<arith::CmpIOp>()) {
    bool isEquality = test.getPredicate() == arith::CmpIPredicate::eq;
    if (!isEquality && test.getPredicate() != arith::CmpIPredicate::slt)
      continue;
    for (auto [dim, coordinate] : llvm::enumerate(sweep.getCoordinates())) {
      bool isLeft = test.getLhs() == coordinate;
      if (!isLeft && test.getRhs() != coordinate)
        continue;
      // Inside, the coordinate is strictly beyond the bound, or may equal it if that changes
      // nothing.
      Value bound = isLeft ? test.getRhs() : test.getLhs();
      auto &[start, end] = interior.margins[dim];
      if (std::optional<int64_t> into = smallDifference(bound, sweep.getLower()[dim])) {
        start = std::max(start, *into + (isEquality || !isLeft));
        interior.outcomes[test] = !isEquality && !isLeft;
      } else if (std::optional<int64_t> before = smallDifference(sweep.getUpper()[dim], bound)) {
        end = std::max(end, *before - (!isEquality && !isLeft));
        interior.outcomes[test] = !isEquality && isLeft;
      }
    }
  }
  return interior;
}

template <class Access>
void foldMask(Access access) {
  if (access.getMask() && matchPattern(access.getMask(), m_One()))
    access.getMaskMutable().clear();
}

/// Folds what follows from constant conditions, and drops what is then unused.
void foldBody(SweepOp sweep) {
  for (Operation &op : llvm::make_early_inc_range(*sweep.getBody())) {
    OpBuilder builder(&op);
    if (auto select = dyn_cast<arith::SelectOp>(op);
        select && matchPattern(select.getCondition(), m_Constant())) {
      select.replaceAllUsesWith(matchPattern(select.getCondition(), m_One())
                                    ? select.getTrueValue()
                                    : select.getFalseValue());
    } else if (select && select.getTrueValue() == select.getFalseValue()) {
      select.replaceAllUsesWith(select.getTrueValue());
    } else if (auto read = dyn_cast<stencil::ReadOp>(op)) {
      foldMask(read);
      if (read.getMask() && matchPattern(read.getMask(), m_Zero()))
        read.replaceAllUsesWith(
            arith::ConstantOp::create(builder, op.getLoc(), builder.getZeroAttr(read.getType()))
                .getResult());
    } else if (auto call = dyn_cast<stencil::CallOp>(op)) {
      foldMask(call);
    } else if (auto write = dyn_cast<stencil::WriteOp>(op)) {
      foldMask(write);
      if (write.getMask() && matchPattern(write.getMask(), m_Zero()))
        write.erase();
    }
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*sweep.getBody())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

size_t sizeOf(SweepOp sweep) { return sweep.getBody()->getOperations().size(); }

void peelEdges(SweepOp sweep) {
  bool isOrderFree =
      !sweep.getOrdered() && llvm::all_of(llvm::seq(sweep.getNumResults()), [&](unsigned index) {
        return stencil::matchReduction(sweep, index);
      });
  Interior interior = isOrderFree ? findInterior(sweep) : Interior();
  if (interior.outcomes.empty())
    return;

  OpBuilder builder(sweep);
  Location loc = sweep.getLoc();
  IRMapping clones;
  auto inside = cast<SweepOp>(builder.clone(*sweep, clones));
  OpBuilder atTop = OpBuilder::atBlockBegin(inside.getBody());
  std::array<Value, 2> truths = {arith::ConstantIntOp::create(atTop, loc, 0, 1),
                                 arith::ConstantIntOp::create(atTop, loc, 1, 1)};
  for (auto [test, outcome] : interior.outcomes)
    clones.lookup(test).replaceAllUsesWith(truths[outcome]);
  foldBody(inside);
  // Each edge is one more sweep to compile and to call, which a few masks do not repay.
  if (3 * sizeOf(inside) > 2 * sizeOf(sweep)) {
    inside.erase();
    return;
  }

  Operation *outermost = sweep->getParentOfType<stencil::LoopOp>();
  OpBuilder ahead(outermost ? outermost : inside);
  auto moved = [&](Value bound, int64_t by) {
    return ahead.createOrFold<arith::AddIOp>(loc, bound,
                                             arith::ConstantIndexOp::create(ahead, loc, by));
  };
  SmallVector<Value> lower = sweep.getLower(), upper = sweep.getUpper();
  ValueRange carried = inside.getResults();
  auto addEdge = [&](size_t dim, Value from, Value to) {
    auto edge = cast<SweepOp>(builder.clone(*sweep));
    edge.getLowerMutable().assign(lower);
    edge.getUpperMutable().assign(upper);
    edge.getLowerMutable()[dim].set(from);
    edge.getUpperMutable()[dim].set(to);
    edge.getInitsMutable().assign(carried);
    carried = edge.getResults();
  };
  for (auto [dim, margins] : llvm::enumerate(interior.margins)) {
    // In a box narrower than its margins, the edges share the points out between them.
    if (margins[0] > 0) {
      Value start = arith::MinSIOp::create(ahead, loc, moved(lower[dim], margins[0]), upper[dim]);
      addEdge(dim, lower[dim], start);
      lower[dim] = start;
    }
    if (margins[1] > 0) {
      Value end = arith::MaxSIOp::create(ahead, loc, moved(upper[dim], -margins[1]), lower[dim]);
      addEdge(dim, end, upper[dim]);
      upper[dim] = end;
    }
  }
  inside.getLowerMutable().assign(lower);
  inside.getUpperMutable().assign(upper);
  sweep.replaceAllUsesWith(carried);
  sweep.erase();
}

struct HostPeelEdges : impl::HostPeelEdgesBase<HostPeelEdges> {
  void runOnOperation() override {
    SmallVector<SweepOp> sweeps;
    getOperation().walk([&](SweepOp sweep) {
      // New bounds are computed ahead of the time loop, so the old ones must be known there.
      auto loop = sweep->getParentOfType<stencil::LoopOp>();
      if (!loop || llvm::none_of(sweep.getOperands().take_front(2 * size_t{sweep.getRank()}),
                                 [&](Value bound) {
                                   return loop.getRegion().isAncestor(bound.getParentRegion());
                                 }))
        sweeps.push_back(sweep);
    });
    llvm::for_each(sweeps, peelEdges);
  }
};

} // namespace
} // namespace tessera::host
