// Exact rewrites that make better vector code.
#include "backend-llvm/Boxes.h"
#include "backend-llvm/Emitter.h"
#include "backend-llvm/Passes.h"
#include "backend-llvm/Shape.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Matchers.h"

#include <map>

using namespace mlir;
using tessera::stencil::SweepOp;

namespace tessera::host {

#define GEN_PASS_DEF_HOSTSIMPLIFY
#include "backend-llvm/Passes.h.inc"

/// Collects the terms of a sum of zero-extended values of one type.
static bool collectNarrowTerms(Value sum, SmallVector<Value> &terms) {
  constexpr size_t mostTerms = 128;
  if (auto add = sum.getDefiningOp<arith::AddIOp>())
    return collectNarrowTerms(add.getLhs(), terms) && collectNarrowTerms(add.getRhs(), terms);
  auto widened = sum.getDefiningOp<arith::ExtUIOp>();
  if (!widened || terms.size() == mostTerms ||
      (!terms.empty() && terms.front().getType() != widened.getIn().getType()))
    return matchPattern(sum, m_Zero());
  terms.push_back(widened.getIn());
  return true;
}

/// Groups the terms of a sum by row, with the centre last because a row may lack it. Summed row by
/// row, neighbouring slices have their partial sums in common.
static SmallVector<SmallVector<Value>> groupByRow(ArrayRef<Value> terms) {
  std::map<RowKey, size_t> positions;
  SmallVector<SmallVector<Value>> rows;
  for (Value term : terms) {
    auto read = term.getDefiningOp<stencil::ReadOp>();
    RowKey key = read ? rowKeyOf(stencil::accessesOf(read).front(), 0) : RowKey();
    size_t position = positions.try_emplace(key, rows.size()).first->second;
    rows.resize(std::max(rows.size(), position + 1));
    rows[position].push_back(term);
  }
  auto isCentre = [](Value term) {
    auto read = term.getDefiningOp<stencil::ReadOp>();
    return read && read.getOffsets().back() == 0;
  };
  for (SmallVector<Value> &row : rows)
    if (Value *centre = llvm::find_if(row, isCentre); centre != row.end())
      std::rotate(centre, centre + 1, row.end());
  return rows;
}

/// A comparison with a constant below the narrow type's largest value cannot tell that value from
/// any greater one.
static void narrowComparison(arith::CmpIOp compare) {
  APInt limit;
  SmallVector<Value> terms;
  if (!matchPattern(compare.getRhs(), m_ConstantInt(&limit)) ||
      !collectNarrowTerms(compare.getLhs(), terms) || terms.empty())
    return;
  Type narrow = terms.front().getType();
  unsigned bits = narrow.getIntOrFloatBitWidth();
  bool cannotOverflow = bits + llvm::Log2_64_Ceil(terms.size()) < limit.getBitWidth();
  if (bits < 8 || !cannotOverflow || !limit.ult(APInt::getMaxValue(bits).zext(limit.getBitWidth())))
    return;

  Emitter b(compare.getLoc(), compare);
  Value ones = b.constant(b.getIntegerAttr(narrow, APInt::getAllOnes(bits)));
  auto sumOf = [&](ArrayRef<Value> parts) {
    Value sum = parts.front();
    for (Value part : parts.drop_front()) // LLVM knows this as a saturating addition
      sum = b.add(arith::MinUIOp::create(b, sum, arith::XOrIOp::create(b, part, ones)), part);
    return sum;
  };
  Value sum = sumOf(llvm::map_to_vector(groupByRow(terms), sumOf));
  using enum arith::CmpIPredicate;
  for (auto [withSign, without] : {std::pair(slt, ult), {sle, ule}, {sgt, ugt}, {sge, uge}})
    if (compare.getPredicate() == withSign)
      compare.setPredicate(without);
  compare->setOperands({sum, b.constant(b.getIntegerAttr(narrow, limit.trunc(bits)))});
}

/// The low bits of sums, products and choices need only the low bits of their operands.
static Value lowBitsOf(Emitter &b, Value value, Type narrow, DenseMap<Value, Value> &known) {
  if (Value found = known.lookup(value))
    return found;
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp, arith::OrIOp,
                       arith::XOrIOp, arith::SelectOp>(op) ||
      op->getBlock() != b.getInsertionBlock() || !value.hasOneUse())
    return known[value] = b.createOrFold<arith::TruncIOp>(narrow, value);
  SmallVector<Value, 3> operands;
  for (Value operand : op->getOperands())
    operands.push_back(operand.getType().isInteger(1) ? operand
                                                      : lowBitsOf(b, operand, narrow, known));
  return b.create(OperationState(op->getLoc(), op->getName(), operands, narrow))->getResult(0);
}

/// C computes bytes and shorts as `int`s. LLVM cannot undo that for a scalar of the call.
static void narrowArithmetic(arith::TruncIOp cut) {
  if (!cut.getType().isInteger(8) && !cut.getType().isInteger(16))
    return;
  Emitter b(cut.getLoc(), cut);
  DenseMap<Value, Value> known;
  cut.replaceAllUsesWith(lowBitsOf(b, cut.getIn(), cut.getType(), known));
}

/// A decision diagram tests `q` on both branches of `p` in `q || (p && r)`. Once is enough.
static void factorDisjunction(arith::SelectOp choice) {
  auto inner = choice.getTrueValue().getDefiningOp<arith::SelectOp>();
  if (!inner || inner.getCondition() != choice.getFalseValue() ||
      !matchPattern(inner.getTrueValue(), m_One()))
    return;
  Emitter b(choice.getLoc(), choice);
  Value both = b.select(choice.getCondition(), inner.getFalseValue(), b.zero(choice.getType()));
  choice->setOperands({inner.getCondition(), inner.getTrueValue(), both});
}

/// A point that reads back what it has just written can use the value instead.
static void forwardWrites(SweepOp sweep) {
  DenseMap<Value, stencil::WriteOp> lastWrites;
  for (Operation &op : *sweep.getBody()) {
    if (auto write = dyn_cast<stencil::WriteOp>(op))
      lastWrites[write.getField()] = write;
    auto read = dyn_cast<stencil::ReadOp>(op);
    stencil::WriteOp write = read ? lastWrites.lookup(read.getField()) : nullptr;
    if (!write || write.getOffsets() != read.getOffsets() ||
        !llvm::equal(write.getIndices(), read.getIndices()) ||
        (write.getMask() && write.getMask() != read.getMask()))
      continue;
    Emitter b(read.getLoc(), read);
    read.replaceAllUsesWith(read.getMask()
                                ? b.select(read.getMask(), write.getValue(), b.zero(read.getType()))
                                : write.getValue());
  }
}

/// A cell between two that the point always reads in the same row is the user's memory too.
static void unmaskEnclosedReads(SweepOp sweep) {
  auto reads = llvm::to_vector(sweep.getOps<stencil::ReadOp>());
  for (stencil::ReadOp read : reads) {
    auto isWritten = [&](stencil::WriteOp write) { return write.getField() == read.getField(); };
    stencil::FieldType type = read.getField().getType();
    if (!read.getMask() || type.getTables() == type.getRank() ||
        llvm::any_of(sweep.getOps<stencil::WriteOp>(), isWritten))
      continue;
    bool hasBefore = false, hasAfter = false;
    for (stencil::ReadOp other : reads) {
      if (other.getMask() || other.getField() != read.getField() ||
          !llvm::equal(other.getIndices(), read.getIndices()) ||
          other.getOffsets().drop_back() != read.getOffsets().drop_back())
        continue;
      hasBefore |= other.getOffsets().back() <= read.getOffsets().back();
      hasAfter |= other.getOffsets().back() >= read.getOffsets().back();
    }
    if (!hasBefore || !hasAfter)
      continue;
    Emitter b(read.getLoc(), read->getNextNode());
    Value masked = b.select(read.getMask(), read, b.zero(read.getType()));
    read.getResult().replaceAllUsesExcept(masked, masked.getDefiningOp());
    read.getMaskMutable().clear();
  }
}

/// `fmax` takes three instructions for the sake of NaN, which a running maximum never holds unless
/// it starts so. Magnitudes have no zeros of two signs to choose between.
static void simplifyLargestMagnitude(SweepOp sweep, BlockArgument largest) {
  unsigned position = largest.getArgNumber() - sweep.getRank();
  auto update = sweep.getYielded()[position].getDefiningOp<arith::MaxNumFOp>();
  APFloat start(0.0);
  if (!update || !llvm::is_contained(update->getOperands(), largest) ||
      !matchPattern(sweep.getInits()[position], m_ConstantFloat(&start)) || start.isNaN() ||
      start.isNegZero())
    return;
  Value magnitude = update.getLhs() == largest ? update.getRhs() : update.getLhs();
  if (!magnitude.getDefiningOp<math::AbsFOp>())
    return;
  OpBuilder b(update);
  update.replaceAllUsesWith(
      stencil::combine(b, update.getLoc(), stencil::Reduction::Greater, largest, magnitude));
}

namespace {

struct HostSimplifyPass : impl::HostSimplifyBase<HostSimplifyPass> {
  void runOnOperation() override {
    getOperation().walk([](SweepOp sweep) {
      forwardWrites(sweep);
      unmaskEnclosedReads(sweep);
      for (BlockArgument carried : sweep.getCarried())
        simplifyLargestMagnitude(sweep, carried);
      for (auto compare : sweep.getOps<arith::CmpIOp>())
        narrowComparison(compare);
      for (auto cut : sweep.getOps<arith::TruncIOp>())
        narrowArithmetic(cut);
      for (auto choice : sweep.getOps<arith::SelectOp>())
        factorDisjunction(choice);
      eraseDeadOps(sweep);
    });
  }
};

} // namespace
} // namespace tessera::host
