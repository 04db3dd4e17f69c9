#include "lowering/csl-stencil/ZeroProducts.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::arith;

namespace tessera::csl_stencil {

/// The arithmetic that a value flows into, through the uses that `follows` accepts.
static llvm::SetVector<Value> reachOf(Value start, function_ref<bool(OpOperand &)> follows) {
  llvm::SetVector<Value> reached;
  reached.insert(start);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next].getUses())
      if (follows(use))
        reached.insert(use.getOwner()->getResult(0));
  return reached;
}

static bool isArithmetic(OpOperand &use) {
  return isa<AddFOp, SubFOp, MulFOp, NegFOp, DivFOp>(use.getOwner());
}

/// Whether each result that `product` goes into stops being finite when `factor` does.
static bool spoilsSameResults(Value factor, Value product, const DenseSet<Value> &zeros) {
  llvm::SetVector<Value> spoilt = reachOf(factor, [&](OpOperand &use) {
    return isArithmetic(use) && !zeros.contains(use.getOwner()->getResult(0)) &&
           !(isa<DivFOp>(use.getOwner()) && use.getOperandNumber() == 1);
  });
  return llvm::all_of(reachOf(product, isArithmetic), [&](Value value) {
    return spoilt.contains(value) || llvm::all_of(value.getUses(), isArithmetic);
  });
}

DenseSet<Value> findNeedlessZeros(ApplyOp apply) {
  DenseSet<Value> zeros, needless;
  SmallVector<Operation *> order;
  auto isZero = [&](Value value) {
    return zeros.contains(value) || matchPattern(value, m_AnyZeroFloat());
  };
  for (Operation &op : *apply.getBody()) {
    if ((isa<MulFOp>(op) && llvm::any_of(op.getOperands(), isZero)) ||
        (isa<AddFOp, SubFOp, NegFOp>(op) && llvm::all_of(op.getOperands(), isZero))) {
      zeros.insert(op.getResult(0));
      order.push_back(&op);
    }
  }
  for (Operation *op : order) {
    auto isHarmless = [&](Value operand) {
      if (APFloat constant(0.0); matchPattern(operand, m_ConstantFloat(&constant)))
        return constant.isFinite();
      return zeros.contains(operand) ? needless.contains(operand)
                                     : spoilsSameResults(operand, op->getResult(0), zeros);
    };
    if (llvm::all_of(op->getOperands(), isHarmless))
      needless.insert(op->getResult(0));
  }
  return needless;
}

} // namespace tessera::csl_stencil
