// csl-stencil-strip-mine: the size of the block decides how much of it one operation takes.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/Int.h"

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILSTRIPMINE
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

/// With fewer cells, starting each vector operation and scalar loop costs more than they save.
constexpr int64_t fewestCells = 32;
/// With fewer partial results to keep, or operations, blocks of scratch are small beside the
/// fields.
constexpr unsigned manyResults = 4, manyOperations = 6;

/// Whether the sweep is in the schedule for one column a PE, which has only one row.
static bool streams(ApplyOp apply) {
  for (Operation *op = apply; op; op = op->getParentOp()) {
    auto branch = dyn_cast_if_present<scf::IfOp>(op->getParentOp());
    if (!branch || op->getBlock() != branch.thenBlock() || !isScheduleChoice(branch.getCondition()))
      continue;
    auto param = branch.getCondition().getDefiningOp()->getOperand(0).getDefiningOp<ParamOp>();
    if (param && param.getName() == "streams")
      return true;
  }
  return false;
}

static void keepScalarLoopForSmallBlocks(ApplyOp apply) {
  guardApply(apply);
  CodeBuilder builder(apply.getLoc(), apply);
  Int cells = Int::constant(builder, 1);
  for (Value count : apply.getCounts())
    cells = cells * limitOf(builder, count);
  auto choice = scf::IfOp::create(builder, apply.getResultTypes(),
                                  cells.greaterThan(fewestCells - 1).named("has_many_cells"),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  apply->replaceAllUsesWith(choice);
  builder.setInsertionPointToStart(choice.elseBlock());
  Operation *scalar = builder.clone(*apply);
  scalar->setAttr(scalarAttrName, builder.getUnitAttr());
  scf::YieldOp::create(builder, scalar->getResults());
  builder.setInsertionPointToStart(choice.thenBlock());
  apply->moveBefore(scf::YieldOp::create(builder, apply.getResults()));
}

static void loopOverStrips(ApplyOp apply) {
  guardApply(apply);
  CodeBuilder builder(apply.getLoc(), apply);
  Int byRows = param(builder, "by_rows").greaterThan(0).named("takes_rows");
  Int all(builder, apply.getCounts()[0]), one = Int::constant(builder, 1);
  Int rows = byRows.pick(one, all).named("strip_rows");
  auto loop =
      scf::ForOp::create(builder, Int::constant(builder, 0), byRows.pick(all, one).named("strips"),
                         one, apply.getInits(), [](OpBuilder &, Location, Value, ValueRange) {});
  Value strip = nameValue(loop.getInductionVar(), "strip");
  apply->replaceAllUsesWith(loop);
  builder.setInsertionPointToStart(loop.getBody());
  apply->moveBefore(scf::YieldOp::create(builder, apply.getResults()));
  apply.getInitsMutable().assign(loop.getRegionIterArgs());
  apply.getCountsMutable()[0].assign(rows);

  builder.setInsertionPoint(apply);
  for (Operation &op : *apply.getBody()) {
    for (OpOperand &operand : op.getOpOperands()) {
      if (WindowOp window = windowOf(operand.get())) {
        operand.set(moveWindow(builder, window, {}, apply.getCounts()));
        windowOf(operand.get()).getStripMutable().assign(strip);
      }
    }
  }
  builder.setInsertionPointToStart(apply.getBody());
  auto row = arith::AddIOp::create(builder, strip, apply.getPoint()[0]);
  apply.getPoint()[0].replaceAllUsesExcept(row, row);
}

namespace {
struct StripMine : tessera::impl::CslStencilStripMineBase<StripMine> {
  void runOnOperation() override {
    for (ApplyOp apply : appliesOverWindows(getOperation())) {
      unsigned scalars = 0, shared = 0, vectors = 0;
      for (Operation &op : *apply.getBody()) {
        if (op.getNumResults() != 1 || !op.getResult(0).getType().isF32() || isa<AccessOp>(op))
          continue;
        ++(hasVectorForm(&op) ? vectors : scalars);
        shared += hasVectorForm(&op) && !op.hasOneUse();
      }
      bool keepsMany = scalars + shared >= manyResults;
      if (vectors == 0 || streams(apply))
        continue;
      if (scalars != 0 || keepsMany)
        keepScalarLoopForSmallBlocks(apply);
      // Memory is short in three dimensions, where even one block of scratch counts.
      size_t rank = apply.getCounts().size();
      if (!apply.getOrdered() && rank > 1 &&
          (keepsMany || (rank == 3 && vectors >= manyOperations)))
        loopOverStrips(apply);
    }
    simplify(getOperation());
  }
};
} // namespace
