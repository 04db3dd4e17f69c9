// csl-stencil-simplify-points: needless work leaves the body of each `apply`.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/Int.h"
#include "lowering/csl-stencil/ZeroProducts.h"

#include "mlir/IR/Matchers.h"

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILSIMPLIFYPOINTS
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

/// Replaces a read by an earlier one, or by the value that was stored there.
static void forwardCells(ApplyOp apply) {
  DenseMap<Value, DenseMap<std::pair<Value, Attribute>, Value>> knownInBuffer;
  for (Operation &op : llvm::make_early_inc_range(*apply.getBody())) {
    if (auto access = dyn_cast<AccessOp>(op)) {
      auto [known, isNew] = knownInBuffer[bufferOf(access.getWindow())].try_emplace(
          {access.getWindow(), access.getNeighborAttr()}, access);
      if (!isNew) {
        access.replaceAllUsesWith(known->second);
        access.erase();
      }
    } else if (!isPure(&op)) {
      for (auto &[buffer, known] : knownInBuffer)
        if (touches(&op, buffer))
          known.clear();
      if (auto store = dyn_cast<StoreOp>(op); store && !store.getMask())
        knownInBuffer[bufferOf(store.getWindow())][{store.getWindow(), {}}] = store.getValue();
    }
  }
}

static bool isNegationOf(Value mask, Value other) {
  if (auto flip = mask.getDefiningOp<arith::XOrIOp>())
    return flip.getLhs() == other && matchPattern(flip.getRhs(), m_One());
  if (auto choice = mask.getDefiningOp<arith::SelectOp>())
    return choice.getCondition() == other && matchPattern(choice.getTrueValue(), m_Zero()) &&
           matchPattern(choice.getFalseValue(), m_One());
  auto test = mask.getDefiningOp<arith::CmpIOp>(), rival = other.getDefiningOp<arith::CmpIOp>();
  return test && rival && llvm::equal(test->getOperands(), rival->getOperands()) &&
         test.getPredicate() == arith::invertPredicate(rival.getPredicate());
}

/// Where the two arms of a branch store one cell, one of them can store it at every point, which is
/// a vector operation, and the other overwrite it.
static void mergeOppositeStores(ApplyOp apply) {
  DenseMap<Value, StoreOp> waiting;
  for (Operation &op : llvm::make_early_inc_range(*apply.getBody())) {
    if (isPure(&op))
      continue;
    auto second = dyn_cast<StoreOp>(op);
    StoreOp first = second ? waiting.lookup(bufferOf(second.getWindow())) : nullptr;
    for (auto &[buffer, store] : waiting)
      if (touches(&op, buffer))
        store = nullptr;
    if (!second || !second.getMask())
      continue;
    if (!first || first.getWindow() != second.getWindow() ||
        !(isNegationOf(first.getMask(), second.getMask()) ||
          isNegationOf(second.getMask(), first.getMask()))) {
      waiting[bufferOf(second.getWindow())] = second;
      continue;
    }
    // The arm that only copies keeps its mask.
    bool firstCopies =
        apply.isUniform(first.getValue()) || first.getValue().getDefiningOp<AccessOp>();
    if (firstCopies)
      first->moveAfter(second);
    (firstCopies ? second : first).getMaskMutable().clear();
  }
}

namespace {

/// Rebuilds sums and products without their signs, which move out to where they cost nothing.
class SignMover {
public:
  explicit SignMover(ApplyOp apply) : apply(apply), builder(apply.getLoc(), apply) {}
  void run();

private:
  struct Signed {
    Value size;
    bool negative = false;
  };

  Signed read(Value value);
  template <class Op>
  Value make(Value left, Value right);
  Signed add(Signed left, Signed right);
  Signed multiply(Signed left, Signed right);

  ApplyOp apply;
  CodeBuilder builder;
  DenseMap<std::tuple<TypeID, Value, Value>, Value> made;
  DenseMap<Attribute, Value> constants;
};

} // namespace

SignMover::Signed SignMover::read(Value value) {
  if (auto negation = value.getDefiningOp<arith::NegFOp>(); negation && !apply.isUniform(value))
    return {negation.getOperand(), true};
  APFloat real(0.0);
  if (!matchPattern(value, m_ConstantFloat(&real)))
    return {value};
  FloatAttr size = builder.getFloatAttr(value.getType(), abs(real));
  Value &shared = constants[size];
  if (!shared) {
    OpBuilder outside(apply);
    shared = arith::ConstantOp::create(outside, apply.getLoc(), size);
  }
  return {shared, real.isNegative()};
}

template <class Op>
Value SignMover::make(Value left, Value right) {
  Value &known = made[{TypeID::get<Op>(), left, right}];
  if (!known)
    known = builder.createOrFold<Op>(left, right);
  return known;
}

SignMover::Signed SignMover::add(Signed left, Signed right) {
  if (matchPattern(right.size, m_AnyZeroFloat()))
    return left;
  if (matchPattern(left.size, m_AnyZeroFloat()))
    return right;
  if (left.negative == right.negative)
    return {make<arith::AddFOp>(left.size, right.size), left.negative};
  if (left.negative)
    std::swap(left, right);
  if (Value opposite = made.lookup({TypeID::get<arith::SubFOp>(), right.size, left.size});
      opposite && left.size != right.size)
    return {opposite, true};
  return {make<arith::SubFOp>(left.size, right.size)};
}

SignMover::Signed SignMover::multiply(Signed left, Signed right) {
  return {make<arith::MulFOp>(left.size, right.size), left.negative != right.negative};
}

void SignMover::run() {
  for (Value zero : findNeedlessZeros(apply))
    zero.replaceAllUsesWith(
        arith::ConstantOp::create(builder, builder.getZeroAttr(zero.getType())));
  eraseDeadOps(*apply.getBody());
  for (Operation &op : llvm::make_early_inc_range(*apply.getBody())) {
    if (!isLoose<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp>(&op))
      continue;
    builder.setInsertionPoint(&op);
    builder.setLoc(op.getLoc());
    Signed last = read(op.getOperands().back());
    last.negative ^= isa<arith::SubFOp, arith::NegFOp>(op);
    Signed result = isa<arith::NegFOp>(op)   ? last
                    : isa<arith::MulFOp>(op) ? multiply(read(op.getOperand(0)), last)
                                             : add(read(op.getOperand(0)), last);
    op.getResult(0).replaceAllUsesWith(
        result.negative ? builder.createOrFold<arith::NegFOp>(result.size) : result.size);
    op.erase();
  }
}

namespace {
struct SimplifyPoints : tessera::impl::CslStencilSimplifyPointsBase<SimplifyPoints> {
  void runOnOperation() override {
    getOperation().walk(forwardCells);
    simplify(getOperation());
    getOperation().walk([](ApplyOp apply) {
      mergeOppositeStores(apply);
      SignMover(apply).run();
    });
    simplify(getOperation());
  }
};
} // namespace
