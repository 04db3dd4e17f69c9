#include "lowering/stencil/Analysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tessera::stencil {

static Variation ownVariation(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return isa<ReadOp, SweepOp, LoopOp>(value.getDefiningOp()) ? Variation::Data : Variation::None;
  Operation *owner = argument.getOwner()->getParentOp();
  if (auto sweep = dyn_cast<SweepOp>(owner))
    return argument.getArgNumber() < sweep.getRank() ? Variation::Point : Variation::Data;
  if (auto loop = dyn_cast<LoopOp>(owner))
    return argument == loop.getStep() ? Variation::Step : Variation::Data;
  return Variation::None;
}

Variation variationOf(Value value) {
  Variation most = Variation::None;
  llvm::SmallSetVector<Value, 8> slice;
  slice.insert(value);
  for (unsigned i = 0; i < slice.size() && most != Variation::Data; ++i) {
    most = std::max(most, ownVariation(slice[i]));
    if (Operation *op = slice[i].getDefiningOp())
      slice.insert_range(op->getOperands());
  }
  return most;
}

Subscript classifySubscript(Value index, int64_t offset) {
  if (auto wrap = index.getDefiningOp<WrapOp>())
    return {.kind = Subscript::Wrapped,
            .index = index,
            .offset = wrap.getSignedOffset(),
            .dim = cast<BlockArgument>(wrap.getIndex()).getArgNumber(),
            .period = wrap.getPeriod(),
            .origin = offset};
  if (ownVariation(index) == Variation::Point)
    return {Subscript::Shifted, index, offset, cast<BlockArgument>(index).getArgNumber()};
  switch (variationOf(index)) {
  case Variation::None:
    return {Subscript::Fixed, index, offset};
  case Variation::Step:
    return {Subscript::Stepped, index, offset};
  default:
    return {Subscript::Computed, index, offset};
  }
}

SmallVector<Access> accessesOf(Operation *root) {
  SmallVector<Access> accesses;
  root->walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op).Case<ReadOp, WriteOp>([&](auto access) {
      accesses.push_back({op, isa<WriteOp>(op), access.getField(), {}, access.getMask()});
      for (auto [index, offset] : llvm::zip(access.getIndices(), access.getOffsets()))
        accesses.back().subscripts.push_back(classifySubscript(index, offset));
    });
  });
  return accesses;
}

SmallVector<Value, 3> buffersOf(Value field) {
  auto first = dyn_cast<BlockArgument>(field);
  auto loop = first ? dyn_cast<LoopOp>(first.getOwner()->getParentOp()) : nullptr;
  if (!loop)
    return {field};
  SmallVector<Value, 3> buffers;
  BlockArgument role = first;
  do {
    unsigned position = role.getArgNumber() - 1;
    buffers.push_back(loop.getInits()[position]);
    role = cast<BlockArgument>(loop.getNext().getValues()[position]);
  } while (role != first);
  return buffers;
}

namespace {

/// Follows an accumulator forwards through the body, and accepts only updates of one kind.
class ReductionMatcher {
public:
  explicit ReductionMatcher(BlockArgument accumulator) : body(accumulator.getOwner()) {
    partials.insert(accumulator);
  }

  std::optional<Reduction> match(unsigned yieldIndex) {
    for (Operation &op : body->without_terminator()) {
      if (countPartials(op.getOperands()) == 0 || isTestOfUpdate(&op))
        continue;
      if (!acceptUpdate(&op))
        return std::nullopt;
      partials.insert(op.getResult(0));
    }
    OperandRange yielded = body->getTerminator()->getOperands();
    bool escapesOnlyAsItself =
        partials.contains(yielded[yieldIndex]) && countPartials(yielded) == 1;
    return escapesOnlyAsItself ? kind : std::nullopt;
  }

private:
  int64_t countPartials(ValueRange values) const {
    return llvm::count_if(values, [&](Value value) { return partials.contains(value); });
  }

  /// A comparison whose only job is to pick the larger or smaller of its own two operands.
  static bool isTestOfUpdate(Operation *op) {
    return isa<arith::CmpFOp, arith::CmpIOp>(op) &&
           llvm::all_of(op->getUsers(), [&](Operation *user) {
             return isa<arith::SelectOp>(user) &&
                    std::is_permutation(op->operand_begin(), op->operand_end(),
                                        user->operand_begin() + 1);
           });
  }

  bool acceptUpdate(Operation *op) {
    auto select = dyn_cast<arith::SelectOp>(op);
    if (select && countPartials(op->getOperands().drop_front()) == 2) // a skipped update
      return !usesPartial(select.getCondition());
    if (countPartials(op->getOperands()) != 1)
      return false;
    std::optional<Reduction> found = select ? kindOfSelect(select) : kindOfOp(op);
    if (!found || (kind && kind != found))
      return false;
    kind = found;
    return true;
  }

  bool usesPartial(Value condition) const {
    Operation *test = condition.getDefiningOp();
    return partials.contains(condition) || (test && countPartials(test->getOperands()) != 0);
  }

  std::optional<Reduction> kindOfOp(Operation *op) const {
    using Result = std::optional<Reduction>;
    auto addIf = [](bool holds) { return holds ? Result(Reduction::Add) : std::nullopt; };
    auto regroups = [](auto add) {
      return arith::bitEnumContainsAll(add.getFastmath(), arith::FastMathFlags::reassoc);
    };
    return llvm::TypeSwitch<Operation *, Result>(op)
        .Case([&](arith::AddIOp) { return Reduction::Add; })
        .Case([&](arith::SubIOp sub) { return addIf(partials.contains(sub.getLhs())); })
        .Case([&](arith::AddFOp add) { return addIf(regroups(add)); })
        .Case([&](arith::SubFOp sub) {
          return addIf(regroups(sub) && partials.contains(sub.getLhs()));
        })
        .Case(
            [&](MulAddOp add) { return addIf(add.getReassoc() && partials.contains(add.getC())); })
        .Case([](arith::AndIOp) { return Reduction::And; })
        .Case([](arith::OrIOp) { return Reduction::Or; })
        .Case([](arith::XOrIOp) { return Reduction::Xor; })
        .Case([](arith::MaxSIOp) { return Reduction::MaxSigned; })
        .Case([](arith::MinSIOp) { return Reduction::MinSigned; })
        .Case([](arith::MaxUIOp) { return Reduction::MaxUnsigned; })
        .Case([](arith::MinUIOp) { return Reduction::MinUnsigned; })
        .Case([](arith::MaxNumFOp) { return Reduction::MaxNum; })
        .Case([](arith::MinNumFOp) { return Reduction::MinNum; })
        .Default(std::nullopt);
  }

  std::optional<Reduction> kindOfSelect(arith::SelectOp select) const {
    Operation *test = select.getCondition().getDefiningOp();
    if (!test || !isTestOfUpdate(test))
      return std::nullopt;
    bool picksLeft = select.getTrueValue() == test->getOperand(0);
    if (auto compare = dyn_cast<arith::CmpIOp>(test)) {
      using enum arith::CmpIPredicate;
      arith::CmpIPredicate predicate = compare.getPredicate();
      if (predicate == eq || predicate == ne)
        return std::nullopt;
      bool larger = llvm::is_contained({sgt, sge, ugt, uge}, predicate) == picksLeft;
      if (llvm::is_contained({sgt, sge, slt, sle}, predicate))
        return larger ? Reduction::MaxSigned : Reduction::MinSigned;
      return larger ? Reduction::MaxUnsigned : Reduction::MinUnsigned;
    }
    // The accumulator must survive a NaN, and a tie between zeros would show the order.
    using enum arith::CmpFPredicate;
    arith::CmpFPredicate predicate = cast<arith::CmpFOp>(test).getPredicate();
    if (!partials.contains(select.getFalseValue()) || (predicate != OGT && predicate != OLT) ||
        !isNeverNegativeZero(select.getTrueValue()))
      return std::nullopt;
    return (predicate == OGT) == picksLeft ? Reduction::Greater : Reduction::Less;
  }

  static bool isNeverNegativeZero(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op)
      return false;
    if (isa<math::AbsFOp, arith::SIToFPOp, arith::UIToFPOp>(op))
      return true;
    if (isa<arith::MulFOp>(op))
      return op->getOperand(0) == op->getOperand(1);
    if (isa<arith::AddFOp>(op))
      return llvm::any_of(op->getOperands(), isNeverNegativeZero);
    if (auto call = dyn_cast<CallOp>(op))
      return call.isSquareRoot() && isNeverNegativeZero(op->getOperand(0));
    return isa<arith::ExtFOp, math::SqrtOp>(op) && isNeverNegativeZero(op->getOperand(0));
  }

  Block *body;
  DenseSet<Value> partials;
  std::optional<Reduction> kind;
};

} // namespace

std::optional<Reduction> matchReduction(SweepOp sweep, unsigned carriedIndex) {
  return ReductionMatcher(sweep.getCarried()[carriedIndex]).match(carriedIndex);
}

TypedAttr identityOf(Reduction kind, Type type) {
  if (auto real = dyn_cast<FloatType>(type)) {
    const llvm::fltSemantics &format = real.getFloatSemantics();
    if (kind == Reduction::Add)
      return FloatAttr::get(type, APFloat::getZero(format, /*Negative=*/true));
    if (kind == Reduction::MaxNum || kind == Reduction::MinNum)
      return FloatAttr::get(type, APFloat::getQNaN(format));
    return FloatAttr::get(type, APFloat::getInf(format, kind == Reduction::Greater));
  }
  unsigned bits =
      type.isIndex() ? IndexType::kInternalStorageBitWidth : type.getIntOrFloatBitWidth();
  switch (kind) {
  case Reduction::And:
  case Reduction::MinUnsigned:
    return IntegerAttr::get(type, APInt::getAllOnes(bits));
  case Reduction::MaxSigned:
    return IntegerAttr::get(type, APInt::getSignedMinValue(bits));
  case Reduction::MinSigned:
    return IntegerAttr::get(type, APInt::getSignedMaxValue(bits));
  default:
    return IntegerAttr::get(type, APInt::getZero(bits));
  }
}

Value combine(OpBuilder &builder, Location loc, Reduction kind, Value total, Value part) {
  auto pickPartIf = [&](arith::CmpFPredicate predicate) {
    Value better = arith::CmpFOp::create(builder, loc, predicate, part, total);
    return arith::SelectOp::create(builder, loc, better, part, total);
  };
  switch (kind) {
  case Reduction::Add:
    if (isa<FloatType>(getElementTypeOrSelf(total)))
      return arith::AddFOp::create(builder, loc, total, part);
    return arith::AddIOp::create(builder, loc, total, part);
  case Reduction::And:
    return arith::AndIOp::create(builder, loc, total, part);
  case Reduction::Or:
    return arith::OrIOp::create(builder, loc, total, part);
  case Reduction::Xor:
    return arith::XOrIOp::create(builder, loc, total, part);
  case Reduction::MaxSigned:
    return arith::MaxSIOp::create(builder, loc, total, part);
  case Reduction::MinSigned:
    return arith::MinSIOp::create(builder, loc, total, part);
  case Reduction::MaxUnsigned:
    return arith::MaxUIOp::create(builder, loc, total, part);
  case Reduction::MinUnsigned:
    return arith::MinUIOp::create(builder, loc, total, part);
  case Reduction::MaxNum:
    return arith::MaxNumFOp::create(builder, loc, total, part);
  case Reduction::MinNum:
    return arith::MinNumFOp::create(builder, loc, total, part);
  case Reduction::Greater:
    return pickPartIf(arith::CmpFPredicate::OGT);
  case Reduction::Less:
    return pickPartIf(arith::CmpFPredicate::OLT);
  }
  llvm_unreachable("unknown reduction");
}

} // namespace tessera::stencil
