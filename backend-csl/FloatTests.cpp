#include "backend-csl/FloatTests.h"

#include "lowering/csl-stencil/Int.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::arith;
using namespace tessera::csl_stencil;

namespace tessera::wafer {

static Int isNan(CodeBuilder &builder, Value value) {
  if (APFloat real(0.0); matchPattern(value, m_ConstantFloat(&real)))
    return Int::constant(builder, real.isNaN(), 1);
  return {builder, math::IsNaNOp::create(builder, value)};
}

static Value spellOutExtremum(CodeBuilder &builder, Operation *op) {
  Int left(builder, op->getOperand(0)), right(builder, op->getOperand(1));
  auto better = isa<MaxNumFOp, MaximumFOp>(op) ? CmpFPredicate::OGT : CmpFPredicate::OLT;
  Int best = Int(builder, CmpFOp::create(builder, better, left, right)).pick(left, right);
  bool ignoresNan = isa<MaxNumFOp, MinNumFOp>(op);
  best = isNan(builder, right).pick(ignoresNan ? left : right, best);
  return isNan(builder, left).pick(ignoresNan ? right : left, best);
}

static Value spellOutComparison(CodeBuilder &builder, CmpFOp test) {
  using enum CmpFPredicate;
  CmpFPredicate predicate = test.getPredicate();
  bool isWithItself = test.getLhs() == test.getRhs();
  if (predicate != ORD && predicate != UNO &&
      !(isWithItself && (predicate == OEQ || predicate == UNE)))
    return {};
  Int either = isNan(builder, test.getLhs());
  if (!isWithItself)
    either = {builder, builder.createOrFold<OrIOp>(either, isNan(builder, test.getRhs()))};
  return predicate == UNO || predicate == UNE ? either : !either;
}

void spellOutNanTests(Operation *root) {
  root->walk([](Operation *op) {
    CodeBuilder builder(op->getLoc(), op);
    Value spelled;
    if (isa<MaxNumFOp, MinNumFOp, MaximumFOp, MinimumFOp>(op))
      spelled = spellOutExtremum(builder, op);
    else if (auto test = dyn_cast<CmpFOp>(op))
      spelled = spellOutComparison(builder, test);
    if (spelled) {
      op->getResult(0).replaceAllUsesWith(spelled);
      op->erase();
    }
  });
}

} // namespace tessera::wafer
