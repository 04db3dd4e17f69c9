// The dialect and its verifiers.
#include "lowering/csl-stencil/CslStencil.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tessera::csl_stencil;

#include "lowering/csl-stencil/CslStencilDialect.cpp.inc"
#include "lowering/csl-stencil/CslStencilEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/csl-stencil/CslStencilTypes.cpp.inc"

#define GET_OP_CLASSES
#include "lowering/csl-stencil/CslStencilOps.cpp.inc"

void CslStencilDialect::initialize() {
  addTypes<WindowType>();
  addOperations<
#define GET_OP_LIST
#include "lowering/csl-stencil/CslStencilOps.cpp.inc"
      >();
}

LogicalResult ArgumentOp::verify() {
  if (!llvm::is_contained({"whole", "low", "high"}, getPart()))
    return emitOpError() << "takes the whole, low or high part, not '" << getPart() << "'";
  return success();
}

LogicalResult ReserveOp::verify() {
  return isa<BlockArgument>(getBuffer()) ? success() : emitOpError("needs a function's argument");
}

LogicalResult WindowOp::verify() {
  if (getCounts().size() > axisCount)
    return emitOpError() << "has at most 3 dimensions, not " << getCounts().size();
  if (getOffset() && getOffset()->size() != getCounts().size())
    return emitOpError("needs an offset for each of its dimensions");
  for (Operation *user : getResult().getUsers())
    if (user->hasTrait<OpTrait::IsTerminator>())
      return emitOpError("cannot leave its region");
  return success();
}

void ApplyOp::build(OpBuilder &builder, OperationState &state, Value active, ValueRange counts,
                    ValueRange inits, bool ordered) {
  state.addOperands(active);
  state.addOperands(counts);
  state.addOperands(inits);
  auto &properties = state.getOrAddProperties<Properties>();
  properties.operandSegmentSizes = {1, static_cast<int32_t>(counts.size()),
                                    static_cast<int32_t>(inits.size())};
  if (ordered)
    properties.ordered = builder.getUnitAttr();
  state.addTypes(inits.getTypes());
  Block &body = state.addRegion()->emplaceBlock();
  for (Value operand : llvm::drop_begin(state.operands))
    body.addArgument(operand.getType(), builder.getUnknownLoc());
}

LogicalResult ApplyOp::verifyRegions() {
  TypeRange wanted = getOperands().drop_front().getTypes();
  TypeRange found = getBody()->getArgumentTypes();
  if (wanted != found)
    return emitOpError() << "needs block arguments (" << wanted << "), but has (" << found << ")";
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || TypeRange(yield.getValues()) != TypeRange(getInits()))
    return emitOpError() << "must end by yielding (" << TypeRange(getInits()) << ")";
  return success();
}

static LogicalResult verifyPointOf(Operation *op, Value window, Type word) {
  WindowOp made = windowOf(window);
  if (!made)
    return op->emitOpError("needs the result of a 'csl_stencil.window'");
  size_t rank = op->getParentOfType<ApplyOp>().getCounts().size();
  if (made.getCounts().size() != rank)
    return op->emitOpError() << "needs a window of " << rank << " dimensions, but has one of "
                             << made.getCounts().size();
  if (Type element = made.getBuffer().getType().getElementType(); element != word)
    return op->emitOpError() << "moves " << word << ", but the buffer holds " << element;
  return success();
}

LogicalResult AccessOp::verify() {
  if (auto neighbor = getNeighbor())
    if (neighbor->size() != fabricAxes || llvm::count(*neighbor, 0) != 1)
      return emitOpError("needs a neighbour along exactly one of x and y");
  return verifyPointOf(*this, getWindow(), getType());
}

LogicalResult StoreOp::verify() { return verifyPointOf(*this, getWindow(), getValue().getType()); }

bool AccessOp::readsOldValue() {
  Value buffer = windowOf(getWindow()).getBuffer();
  auto apply = (*this)->getParentOfType<ApplyOp>();
  for (Operation &op : *apply.getBody()) {
    if (&op == getOperation() && !apply.getOrdered())
      return true;
    WalkResult writes = op.walk([&](Operation *inner) {
      auto store = dyn_cast<StoreOp>(inner);
      bool hits = store ? windowOf(store.getWindow()).getBuffer() == buffer
                        : hasEffect<MemoryEffects::Write>(inner, buffer);
      return hits ? WalkResult::interrupt() : WalkResult::advance();
    });
    if (writes.wasInterrupted())
      return false;
  }
  return true;
}

LogicalResult VectorOp::verify() {
  size_t wanted = getKind() == VectorKind::MulAdd ? 3 : getKind() >= VectorKind::Add ? 2 : 1;
  if (getSources().size() != wanted)
    return emitOpError() << "needs " << wanted << " sources, but has " << getSources().size();
  return success();
}

LogicalResult ExchangeOp::verify() {
  if (getWays().size() != getSources().size())
    return emitOpError() << "has " << getSources().size() << " sources, but " << getWays().size()
                         << " ways";
  return success();
}

LogicalResult RelaySumOp::verify() {
  if (getTerms().empty() || getWay() >= Way::Up)
    return emitOpError("needs a term, and a way across the fabric");
  return success();
}

static bool isSettledByLauncher(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<ParamOp, arith::ConstantOp>(op) ||
         (isa_and_present<arith::MulIOp>(op) &&
          llvm::all_of(op->getOperands(), isSettledByLauncher));
}

bool tessera::csl_stencil::isScheduleChoice(Value condition) {
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  return test && test.getPredicate() == arith::CmpIPredicate::sgt &&
         llvm::all_of(test->getOperands(), isSettledByLauncher);
}

bool tessera::csl_stencil::hasVectorForm(Operation *op) {
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp, math::AbsFOp, QuotientOp>(
             op) &&
         op->getResult(0).getType().isF32();
}

bool tessera::csl_stencil::hasGuardedVectorForm(Operation *op) {
  return isa<QuotientOp, arith::MaxNumFOp, arith::MinNumFOp>(op) &&
         op->getResult(0).getType().isF32();
}

Value tessera::csl_stencil::bufferOf(Value operand) {
  return windowOf(operand) ? windowOf(operand).getBuffer() : operand;
}

bool tessera::csl_stencil::leavesNoGap(Value outerPitch, Value pitch, Value count) {
  auto product = outerPitch.getDefiningOp<arith::MulIOp>();
  return (outerPitch == count && isOneInteger(pitch)) ||
         (product && product.getLhs() == pitch && product.getRhs() == count);
}

bool tessera::csl_stencil::touches(Operation *op, Value buffer) {
  auto find = [&](Operation *inner) {
    return llvm::is_contained(llvm::map_range(inner->getOperands(), bufferOf), buffer)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op->walk(find).wasInterrupted();
}

SmallVector<ApplyOp> tessera::csl_stencil::appliesOverWindows(Operation *function) {
  SmallVector<ApplyOp> applies;
  function->walk([&](ApplyOp apply) {
    if (!apply.getCounts().empty() && !apply->hasAttr(scalarAttrName) &&
        llvm::all_of(apply.getCounts(), [](Value count) { return count.getType().isInteger(16); }))
      applies.push_back(apply);
  });
  return applies;
}

void tessera::csl_stencil::eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

void tessera::csl_stencil::moveWithOperands(Operation *op, Operation *point) {
  // The ops that have moved go before an anchor, as `point` itself may be one of them.
  OpBuilder builder(point);
  Operation *anchor = UnrealizedConversionCastOp::create(builder, op->getLoc(), {}, ValueRange());
  auto move = [&](auto &self, Operation *next) -> void {
    if (next->getBlock() == anchor->getBlock() && next->isBeforeInBlock(anchor))
      return;
    for (Value operand : next->getOperands())
      if (Operation *source = operand.getDefiningOp())
        self(self, source);
    next->moveBefore(anchor);
  };
  move(move, op);
  anchor->erase();
}

void tessera::csl_stencil::simplify(Operation *function) {
  SmallVector<Operation *> movable;
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->getNumRegions() == 0 && op->getNumResults() != 0 && isPure(op))
      movable.push_back(op);
  });
  for (Operation *op : movable) {
    auto needs = [&](Region *region) {
      return llvm::any_of(op->getOperands(),
                          [&](Value operand) { return operand.getParentRegion() == region; });
    };
    // Leaving only a branch would gain nothing, and would cost time where it is not taken.
    for (Operation *at = op; at->getParentOp() != function && !needs(at->getParentRegion());) {
      at = at->getParentOp();
      if (!isa<scf::IfOp>(at) || at->getParentOp() == function)
        op->moveBefore(at);
    }
  }
  IRRewriter rewriter(function->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);

  SmallVector<Operation *> all;
  function->walk([&](Operation *op) { all.push_back(op); });
  llvm::erase_if(all, [](Operation *op) { return op->getNumRegions() != 0; });
  for (Operation *op : llvm::reverse(all))
    if (isOpTriviallyDead(op))
      op->erase();
}
