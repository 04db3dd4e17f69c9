#include "backend-llvm/Boxes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using tessera::stencil::Subscript;
using tessera::stencil::SweepOp;

namespace tessera::host {

Position Position::of(Value index) {
  APInt constant;
  if (matchPattern(index, m_ConstantInt(&constant)))
    return {nullptr, constant.getSExtValue()};
  auto sum = index.getDefiningOp<arith::AddIOp>();
  if (sum && matchPattern(sum.getRhs(), m_ConstantInt(&constant)))
    return {sum.getLhs(), constant.getSExtValue()};
  return {index, 0};
}

std::optional<int64_t> difference(Position a, Position b) {
  if (a.base != b.base || !llvm::isInt<32>(a.offset) || !llvm::isInt<32>(b.offset))
    return std::nullopt;
  return a.offset - b.offset;
}

std::optional<int64_t> smallDifference(Position a, Position b) {
  constexpr int64_t widestEdge = 8;
  std::optional<int64_t> cells = difference(a, b);
  return cells && std::abs(*cells) <= widestEdge ? cells : std::nullopt;
}

std::optional<Span> spanOf(const stencil::Access &access, unsigned dim) {
  const Subscript &subscript = access.subscripts[dim];
  auto sweep = cast<SweepOp>(access.op->getParentOp());
  auto moved = [&](Value index) { return Position::of(index) + subscript.offset; };
  if (subscript.kind == Subscript::Fixed)
    return Span{moved(subscript.index), moved(subscript.index) + 1};
  if (subscript.kind == Subscript::Shifted)
    return Span{moved(sweep.getLower()[subscript.dim]), moved(sweep.getUpper()[subscript.dim])};
  return std::nullopt;
}

bool hasSteadyBounds(SweepOp sweep) {
  auto loop = sweep->getParentOfType<stencil::LoopOp>();
  return !loop || llvm::none_of(sweep.getOperands().take_front(2 * size_t{sweep.getRank()}),
                                [&](Value bound) {
                                  return loop.getRegion().isAncestor(bound.getParentRegion());
                                });
}

void splitOffEdges(SweepOp sweep, SweepOp inside, const Margins &margins) {
  OpBuilder builder(sweep);
  Location loc = sweep.getLoc();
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
  for (auto [dim, margin] : llvm::enumerate(margins)) {
    // In a box narrower than its margins, the edges share the points out between them.
    if (margin[0] > 0) {
      Value start = arith::MinSIOp::create(ahead, loc, moved(lower[dim], margin[0]), upper[dim]);
      addEdge(dim, lower[dim], start);
      lower[dim] = start;
    }
    if (margin[1] > 0) {
      Value end = arith::MaxSIOp::create(ahead, loc, moved(upper[dim], -margin[1]), lower[dim]);
      addEdge(dim, end, upper[dim]);
      upper[dim] = end;
    }
  }
  inside.getLowerMutable().assign(lower);
  inside.getUpperMutable().assign(upper);
  sweep.replaceAllUsesWith(carried);
  sweep.erase();
}

void eraseDeadOps(SweepOp sweep) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*sweep.getBody())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

} // namespace tessera::host
