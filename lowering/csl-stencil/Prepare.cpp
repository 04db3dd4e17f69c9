// Rewrites a kernel, within the stencil dialect, into the forms that can be placed on PEs.
#include "lowering/csl-stencil/Prepare.h"

#include "lowering/csl-stencil/Plan.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace tessera::stencil;

namespace tessera::csl_stencil {

/// The most reads that one read of a chosen cell may become.
constexpr unsigned mostChoices = 32;

/// Moves constants that are added to an index into the access's offsets.
template <class AccessOp>
static void foldOffsets(AccessOp access) {
  SmallVector<int64_t> offsets(access.getOffsets());
  for (auto [index, offset] : llvm::zip(access.getIndicesMutable(), offsets)) {
    Position position = Position::of(index.get(), offset);
    if (position.base) {
      index.set(position.base);
      offset = position.offset;
    }
  }
  access.setOffsets(offsets);
}

/// Turns `a[c ? i : j]` into `c ? a[i] : a[j]`, which is how clamped and upwind subscripts become
/// neighbours. Returns the new reads.
static SmallVector<ReadOp> splitChoice(ReadOp read) {
  ImplicitLocOpBuilder builder(read.getLoc(), read);
  for (OpOperand &index : read.getIndicesMutable()) {
    Operation *choice = index.get().getDefiningOp();
    if (!isa_and_present<arith::SelectOp, arith::MinSIOp, arith::MaxSIOp>(choice) ||
        variationOf(index.get()) < Variation::Point)
      continue;
    OperandRange options = choice->getOperands().take_back(2);
    Value first = choice->getOperand(0);
    if (!isa<arith::SelectOp>(choice))
      first = arith::CmpIOp::create(builder,
                                    isa<arith::MinSIOp>(choice) ? arith::CmpIPredicate::slt
                                                                : arith::CmpIPredicate::sgt,
                                    options[0], options[1]);
    Value second =
        arith::XOrIOp::create(builder, first, arith::ConstantIntOp::create(builder, 1, 1));
    SmallVector<ReadOp> reads;
    for (auto [option, taken] : llvm::zip(options, std::array{first, second})) {
      Value mask = read.getMask() ? arith::AndIOp::create(builder, read.getMask(), taken) : taken;
      auto part = cast<ReadOp>(builder.clone(*read));
      part->setOperand(index.getOperandNumber(), option);
      part.getMaskMutable().assign(mask);
      reads.push_back(part);
    }
    read.replaceAllUsesWith(
        arith::SelectOp::create(builder, first, reads[0], reads[1]).getResult());
    read.erase();
    return reads;
  }
  return {};
}

static void normalizeSubscripts(SweepOp sweep) {
  for (WriteOp write : sweep.getOps<WriteOp>())
    foldOffsets(write);
  for (ReadOp original : llvm::to_vector(sweep.getOps<ReadOp>())) {
    SmallVector<ReadOp> reads{original};
    for (unsigned next = 0; next < reads.size(); ++next) {
      foldOffsets(reads[next]);
      if (reads.size() < 2 * mostChoices)
        reads.append(splitChoice(reads[next]));
    }
  }
}

/// Gives each run of writes with the same subscripts a sweep of its own, as for the two ends of a
/// row, which have different owners. Declines if a later run would read a cell too late.
static void splitByWrites(SweepOp sweep) {
  SmallVector<Access> accesses = accessesOf(sweep);
  SmallVector<SmallVector<const Access *>> runs;
  for (const Access &access : accesses) {
    if (!access.writes)
      continue;
    if (runs.empty() || !haveSameSubscripts(*runs.back().back(), access))
      runs.emplace_back();
    runs.back().push_back(&access);
  }
  if (runs.size() < 2 || sweep.getOrdered())
    return;

  SmallVector<llvm::SetVector<Operation *>> slices(runs.size());
  slices.back().insert(sweep.getBody()->getTerminator());
  for (auto [number, run, slice] : llvm::enumerate(runs, slices)) {
    for (const Access *write : run)
      slice.insert(write->op);
    for (unsigned next = 0; next < slice.size(); ++next) {
      for (Value operand : slice[next]->getOperands()) {
        if (number + 1 < runs.size() && llvm::is_contained(sweep.getCarried(), operand))
          return;
        if (Operation *op = operand.getDefiningOp(); op && op->getParentOp() == sweep)
          slice.insert(op);
      }
    }
    for (const Access &read : accesses)
      for (const auto &earlier : ArrayRef(runs).take_front(number))
        for (const Access *write : earlier)
          if (!read.writes && slice.contains(read.op) && read.op->isBeforeInBlock(write->op) &&
              mayAlias(read, *write))
            return;
  }

  for (auto [run, slice] : llvm::drop_end(llvm::zip(runs, slices))) {
    ImplicitLocOpBuilder builder(run.front()->op->getLoc(), sweep);
    auto part = SweepOp::create(builder, sweep.getLower(), sweep.getUpper(), sweep.getCondition());
    IRMapping mapping;
    mapping.map(sweep.getCoordinates(), part.getCoordinates());
    builder.setInsertionPointToStart(part.getBody());
    for (Operation &op : *sweep.getBody())
      if (slice.contains(&op))
        builder.clone(op, mapping);
    stencil::YieldOp::create(builder);
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*sweep.getBody())))
    if (!slices.back().contains(&op))
      op.erase();
}

void prepareKernel(func::FuncOp kernel) {
  // The wafer may regroup any sum.
  kernel.walk([](Operation *op) {
    if (auto add = dyn_cast<arith::AddFOp>(op))
      add.setFastmath(arith::FastMathFlags::reassoc);
    else if (auto sub = dyn_cast<arith::SubFOp>(op))
      sub.setFastmath(arith::FastMathFlags::reassoc);
    else if (auto mulAdd = dyn_cast<MulAddOp>(op))
      mulAdd.setReassoc(true);
  });
  simplify(kernel);
  kernel.walk(normalizeSubscripts);
  kernel.walk(splitByWrites);
  simplify(kernel);
}

} // namespace tessera::csl_stencil
