#include "lowering/csl-stencil/ScalarLoops.h"

using namespace mlir;

namespace tessera::csl_stencil {

ScalarLoops::ScalarLoops(ApplyOp apply) : apply(apply) {
  ahead.insert_range(apply.getPoint());
  for (Operation &op : apply.getBody()->without_terminator()) {
    auto access = dyn_cast<AccessOp>(op);
    if (access ? !access.getNeighbor() && access.readsOldValue()
               : isPure(&op) && op.getNumResults() == 1 && op.getNumRegions() == 0 &&
                     llvm::all_of(op.getOperands(), [&](Value in) { return isAhead(in); }))
      ahead.insert(op.getResult(0));
  }
}

bool ScalarLoops::isAhead(Value value) const {
  return apply.isUniform(value) || ahead.contains(value);
}

/// Arithmetic costs a loop about what reading its result would, so it joins the loop if that has
/// its operands anyway.
bool ScalarLoops::needsNoFurtherInput(Operation *op, Place loop) const {
  return llvm::all_of(op->getOperands(), [&](Value in) {
    if (apply.isUniform(in))
      return true;
    Operation *source = in.getDefiningOp();
    return (in.hasOneUse() && source && !hasVectorForm(source) && !hasGuardedVectorForm(source) &&
            !isa<AccessOp>(source)) ||
           llvm::any_of(in.getUsers(), [&](Operation *user) {
             return op->isBeforeInBlock(apply.getBody()->findAncestorOpInBlock(*user)) &&
                    placeOf(user) == loop;
           });
  });
}

void ScalarLoops::assign(const DenseSet<Operation *> &vectorUses) {
  for (Operation *op : vectorUses)
    places[op] = {Place::Vector};
  for (Operation &op : llvm::reverse(*apply.getBody())) {
    if (op.getNumResults() != 1 || !ahead.contains(op.getResult(0)) || op.use_empty() ||
        vectorUses.contains(&op))
      continue;
    Place wanted = placeOf(*op.user_begin());
    bool hasOneLoop =
        (wanted.kind == Place::Remains || wanted.kind == Place::Loop) &&
        llvm::all_of(op.getUsers(), [&](Operation *user) { return placeOf(user) == wanted; });
    if (!op.getResult(0).getType().isF32())
      places[&op] = hasOneLoop ? wanted : Place{Place::Repeated};
    else if (isa<AccessOp>(op) || hasGuardedVectorForm(&op))
      places[&op] = {Place::Vector};
    else if (hasVectorForm(&op))
      places[&op] = hasOneLoop && needsNoFurtherInput(&op, wanted) ? wanted : Place{Place::Vector};
    else
      places[&op] = hasOneLoop ? wanted : Place{Place::Loop, &op};
  }

  apply.getBody()->walk([&](Operation *op) {
    if (placeOf(op).kind == Place::Remains)
      rest.insert(op);
  });
  for (size_t next = 0; next < rest.size(); ++next)
    for (Value operand : rest[next]->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && !apply.isUniform(operand) && (isa<AccessOp>(source) || !isInWindow(operand)))
        rest.insert(source);
}

bool ScalarLoops::isInWindow(Value value) const {
  Operation *op = value.getDefiningOp();
  return op && !apply.isUniform(value) && (isVector(op) || placeOf(op).root == op);
}

llvm::SetVector<Value> ScalarLoops::inputsOf(Value root) const {
  llvm::SetVector<Value> inputs;
  llvm::SetVector<Operation *> ops;
  ops.insert(root.getDefiningOp());
  for (size_t next = 0; next < ops.size(); ++next) {
    for (Value operand : ops[next]->getOperands()) {
      if (isInWindow(operand))
        inputs.insert(operand);
      else if (!apply.isUniform(operand) && operand.getDefiningOp())
        ops.insert(operand.getDefiningOp());
    }
  }
  return inputs;
}

SmallVector<OpOperand *> ScalarLoops::usesByRest() const {
  SmallVector<OpOperand *> uses;
  for (Operation *op : rest)
    for (OpOperand &use : op->getOpOperands())
      if (isInWindow(use.get()) && !use.get().getDefiningOp<AccessOp>())
        uses.push_back(&use);
  return uses;
}

} // namespace tessera::csl_stencil
