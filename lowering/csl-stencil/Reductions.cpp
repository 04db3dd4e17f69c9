#include "lowering/csl-stencil/Reductions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using tessera::stencil::Reduction;

namespace tessera::csl_stencil {

/// Whether each op that depends on `total` adds a term to it or skips that, and only `next` is
/// kept.
static bool isSum(Value total, OpOperand &next, const ScalarLoops &loops) {
  llvm::SetVector<Value> partials;
  partials.insert(total);
  for (size_t at = 0; at < partials.size(); ++at) {
    for (OpOperand &use : partials[at].getUses()) {
      if (&use == &next)
        continue;
      if (!isLoose<arith::AddFOp, arith::SubFOp, arith::SelectOp>(use.getOwner()))
        return false;
      partials.insert(use.getOwner()->getResult(0));
    }
  }
  return next.get() != total && partials.contains(next.get()) &&
         llvm::all_of(llvm::drop_begin(partials), [&](Value partial) {
           Operation *op = partial.getDefiningOp();
           auto isPartial = [&](unsigned index) {
             return partials.contains(op->getOperand(index));
           };
           auto isTerm = [&](unsigned index) { return loops.isAhead(op->getOperand(index)); };
           if (isa<arith::SelectOp>(op))
             return isTerm(0) && isPartial(1) && isPartial(2);
           return (isPartial(0) && isTerm(1)) ||
                  (isa<arith::AddFOp>(op) && isPartial(1) && isTerm(0));
         });
}

/// Leaves only the terms of a sum.
static void startFromZero(CodeBuilder &builder, Value total) {
  for (Operation *user : llvm::to_vector(total.getUsers())) {
    if (isa<arith::SelectOp>(user))
      continue;
    Value term = user->getOperand(user->getOperand(0) == total);
    builder.setInsertionPoint(user);
    user->getResult(0).replaceAllUsesWith(
        isa<arith::SubFOp>(user) ? builder.createOrFold<arith::NegFOp>(term) : term);
    user->erase();
  }
  builder.setInsertionPoint(total.getParentBlock()->getParentOp());
  total.replaceAllUsesWith(floatConstant(builder, -0.0f));
}

/// The kind of extremum that `next` is of `total` and a term, with that term.
static std::optional<std::pair<Reduction, Value>> matchExtremum(Value total, Value next) {
  Operation *op = next.getDefiningOp();
  if (!op || !next.hasOneUse())
    return std::nullopt;
  if (isa<arith::MaxNumFOp, arith::MinNumFOp>(op) && total.hasOneUse() && *total.user_begin() == op)
    return {{isa<arith::MaxNumFOp>(op) ? Reduction::MaxNum : Reduction::MinNum,
             op->getOperand(op->getOperand(0) == total)}};
  if (std::optional<Reduction> kind = matchChoiceOfExtremum(total, next))
    return {{*kind, op->getOperand(1)}};
  return std::nullopt;
}

std::optional<Reduction> matchChoiceOfExtremum(Value total, Value next) {
  auto select = next.getDefiningOp<arith::SelectOp>();
  auto test = select ? select.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  if (!test || !select->hasOneUse() || !test->hasOneUse() || !total.hasNUses(2) ||
      select.getFalseValue() != total ||
      !std::is_permutation(test->operand_begin(), test->operand_end(), select->operand_begin() + 1))
    return std::nullopt;
  using enum arith::CmpFPredicate;
  bool greater = llvm::is_contained({OGT, OGE}, test.getPredicate());
  if (!greater && !llvm::is_contained({OLT, OLE}, test.getPredicate()))
    return std::nullopt;
  return greater == (test.getRhs() == total) ? Reduction::Greater : Reduction::Less;
}

SmallVector<PointReduction> extractReductions(ApplyOp apply) {
  SmallVector<PointReduction> reductions;
  CodeBuilder builder(apply.getLoc(), apply);
  Operation *yield = apply.getBody()->getTerminator();
  for (auto [index, total, next] : llvm::enumerate(apply.getCarried(), yield->getOpOperands())) {
    if (!total.getType().isF32())
      continue;
    ScalarLoops loops(apply);
    std::optional<std::pair<Reduction, Value>> found = matchExtremum(total, next.get());
    if (!found && isSum(total, next, loops)) {
      startFromZero(builder, total);
      found = {Reduction::Add, next.get()};
    } else if (!found || !loops.isAhead(found->second)) {
      continue;
    }
    Operation *update = next.get().getDefiningOp();
    next.set(total);
    if (found->first != Reduction::Add) {
      Operation *test =
          isa<arith::SelectOp>(update) ? update->getOperand(0).getDefiningOp() : nullptr;
      update->erase();
      if (test)
        test->erase();
    }
    builder.setInsertionPoint(yield);
    reductions.push_back({static_cast<unsigned>(index), found->first,
                          UnrealizedConversionCastOp::create(builder, {}, found->second)});
  }
  return reductions;
}

static Int wordsIn(CodeBuilder &builder, Value window) {
  Int count = Int::constant(builder, 1);
  for (Value along : windowOf(window).getCounts())
    count = count * along;
  return count.named("term_count");
}

Value holdsNoNan(CodeBuilder &builder, Value window) {
  Value sum = nameValue(SumOp::create(builder, bufferOf(window), wordsIn(builder, window)), "sum");
  return !Int(builder, math::IsNaNOp::create(builder, sum));
}

Value reduceWindow(CodeBuilder &builder, Reduction kind, Value total, Value terms) {
  Int count = wordsIn(builder, terms), zero = Int::constant(builder, 0);
  auto combine = [&](Value all, Value part) {
    return stencil::combine(builder, builder.getLoc(), kind, all, part);
  };
  if (kind == Reduction::Add)
    return builder.createOrFold<arith::AddFOp>(
        nameValue(SumOp::create(builder, bufferOf(terms), count), "sum"), total);

  bool isLeast = kind == Reduction::MinNum || kind == Reduction::Less;
  Value run = nameValue(makeRun(builder, bufferOf(terms), zero, count), "terms");
  Value spare = makeScratchWindow(builder, windowOf(terms).getCounts(), zero, nullptr).getBuffer();
  Value copy = nameValue(makeRun(builder, spare, zero, count), "copy");
  VectorOp::create(builder, isLeast ? VectorKind::Negate : VectorKind::Copy, copy, run);
  Value largest = nameValue(LargestOp::create(builder, copy), "largest");
  auto withoutNan = [&] {
    return Values{combine(total, isLeast ? arith::NegFOp::create(builder, largest) : largest)};
  };
  auto oneByOne = [&]() -> Values {
    return buildApply(builder, Value(count), total,
                      [&](ApplyOp each) {
                        Value term = AccessOp::create(builder, total.getType(), run, nullptr);
                        Value all = each.getCarried()[0];
                        Int isNan(builder, math::IsNaNOp::create(builder, term));
                        return Values{isNan.pick({builder, all}, combine(all, term))};
                      })
        .getResults();
  };
  return buildChoice(builder, holdsNoNan(builder, copy), withoutNan, oneByOne)[0];
}

} // namespace tessera::csl_stencil
