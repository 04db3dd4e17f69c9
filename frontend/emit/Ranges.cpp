// What a value can be over a whole box: in closed form where it is linear in a counter, and by a
// run over that counter where it is not.
#include "frontend/emit/Evaluator.h"

using namespace llvm;

namespace tessera::lift {
namespace {

class RangeFinder {
public:
  using Use = function_ref<void(Value *, Value *)>;

  RangeFinder(Evaluator &evaluate, const Polynomial &value, Ex guard, const Counters &counters)
      : evaluate(evaluate), pool(evaluate.pool), builder(evaluate.builder), value(value),
        guard(guard), counters(counters) {
    for (const auto &term : value.terms()) {
      auto varying = to_vector(
          make_filter_range(term.first, [](Ex factor) { return !factor->isInvariant(); }));
      if (varying.size() != 1 || !is_contained({Expr::Counter, Expr::Wrap}, varying[0]->kind))
        for (Ex factor : varying)
          scanned.insert_range(factor->variables);
    }
  }

  void run(Use use) {
    Value *isLive = evaluate(guardOn({}));
    for (Ex counter : counters)
      isLive =
          builder.CreateAnd(isLive, builder.CreateICmpSGT(extentOf(counter), builder.getInt64(0)));
    evaluate.when(isLive, [&] { scan(0, use); });
  }

private:
  Value *extentOf(Ex counter) {
    return counter == evaluate.plan.step ? evaluate.stepCount
                                         : evaluate(evaluate.plan.extents[counter]);
  }

  Ex guardOn(ArrayRef<Ex> known) {
    return pool.project(guard, [&](Ex atom) {
      return isKnownAhead(atom) &&
             all_of(atom->variables, [&](Ex variable) { return is_contained(known, variable); });
    });
  }

  void scan(size_t depth, Use use) {
    if (depth == scanned.size()) {
      evaluate.when(evaluate(guardOn(scanned.getArrayRef())), [&] { bound(use); });
      return;
    }
    evaluate.visitsEveryStep |= scanned[depth] == evaluate.plan.step;
    evaluate.forEach(extentOf(scanned[depth]), [&](Value *index) {
      evaluate.bind(scanned[depth], index);
      scan(depth + 1, use);
    });
  }

  /// The first and last value of a counter at which the guard may hold.
  std::pair<Value *, Value *> narrow(Ex counter) {
    Value *one = builder.getInt64(1), *first = builder.getInt64(0),
          *last = builder.CreateSub(extentOf(counter), one);
    SmallVector<Ex> known = to_vector(scanned);
    Ex outer = guardOn(known);
    known.push_back(counter);
    Ex own = guardOn(known);
    SmallVector<Literal> solved = pool.literalsOf(outer);
    for (Literal test : pool.literalsOf(own)) {
      const Expr &atom = *test.atom;
      bool isEqual = atom.predicate == CmpInst::ICMP_EQ;
      if (!atom.is(Instruction::ICmp) || atom.predicate == CmpInst::ICMP_ULT ||
          (isEqual && !test.holds))
        continue;
      for (unsigned side : {0, 1}) {
        if (atom[side] != counter || atom[1 - side]->uses(counter))
          continue;
        Value *edge = evaluate(atom[1 - side]), *gap = builder.getInt64(!isEqual && test.holds);
        bool isUpper = (side == 0) == test.holds;
        if (isEqual || isUpper)
          last = builder.CreateBinaryIntrinsic(Intrinsic::smin, last, builder.CreateSub(edge, gap));
        if (isEqual || !isUpper)
          first =
              builder.CreateBinaryIntrinsic(Intrinsic::smax, first, builder.CreateAdd(edge, gap));
        solved.push_back(test);
      }
    }
    Ex rest = Rewriter(pool).assume(solved)(own);
    if (!rest->uses(counter))
      return {first, last};
    // A guard nearly always holds a cell or two from each end, so look from there.
    auto search = [&](Value *from, Value *to, int64_t by) {
      AllocaInst *at = evaluate.variable(from);
      evaluate.loop([&] {
        Value *now = evaluate.load(at);
        AllocaInst *skips = evaluate.variable(builder.getFalse());
        evaluate.when(by > 0 ? builder.CreateICmpSLE(now, to) : builder.CreateICmpSGE(now, to),
                      [&] {
                        evaluate.bind(counter, now);
                        builder.CreateStore(builder.CreateNot(evaluate(rest)), skips);
                      });
        Value *goesOn = evaluate.load(skips);
        builder.CreateStore(
            builder.CreateSelect(goesOn, builder.CreateAdd(now, builder.getInt64(by)), now), at);
        return goesOn;
      });
      return evaluate.load(at);
    };
    first = search(first, last, 1);
    return {first, search(last, first, -1)};
  }

  void bound(Use use) {
    auto isOpen = [&](Ex symbol) {
      return any_of(symbol->variables, [&](Ex v) { return !scanned.contains(v); });
    };
    Value *lowest = evaluate(value - value.termsWith(isOpen)), *highest = lowest,
          *isLive = builder.getTrue();
    auto add = [&](Ex symbol, Value *first, Value *last) {
      Polynomial slope = value.coefficientOf(symbol);
      if (slope == 0)
        return;
      Value *by = evaluate(slope), *rises = builder.CreateICmpSGT(by, builder.getInt64(0));
      lowest = builder.CreateAdd(lowest, builder.CreateMul(by, pick(rises, first, last)));
      highest = builder.CreateAdd(highest, builder.CreateMul(by, pick(rises, last, first)));
    };
    for (Ex counter : make_filter_range(counters, isOpen)) {
      auto [first, last] = narrow(counter);
      if (guard->uses(counter))
        isLive = builder.CreateAnd(isLive, builder.CreateICmpSLE(first, last));
      add(counter, first, last);
    }
    for (Ex symbol : value.symbols())
      if (symbol->kind == Expr::Wrap && isOpen(symbol))
        add(symbol, builder.getInt64(0),
            builder.CreateSub(evaluate((*symbol)[1]), builder.getInt64(1)));
    evaluate.when(isLive, [&] { use(lowest, highest); });
  }

  Value *pick(Value *condition, Value *a, Value *b) {
    auto *known = dyn_cast<ConstantInt>(condition);
    return !known ? builder.CreateSelect(condition, a, b) : known->isOne() ? a : b;
  }

  Evaluator &evaluate;
  ExprPool &pool;
  IRBuilder<> &builder;
  const Polynomial &value;
  Ex guard;
  const Counters &counters;
  SmallSetVector<Ex, 4> scanned;
};

} // namespace

void forRange(Evaluator &evaluate, const Polynomial &value, Ex guard, const Counters &counters,
              function_ref<void(Value *, Value *)> use) {
  RangeFinder(evaluate, value, guard, counters).run(use);
}

Value *mayHold(Evaluator &evaluate, Ex condition, const Counters &counters) {
  ExprPool &pool = evaluate.pool;
  IRBuilder<> &builder = evaluate.builder;
  AllocaInst *may = evaluate.variable(builder.getFalse());
  auto mayBePositive = [&](const Polynomial &value, Ex guard) {
    forRange(evaluate, value, guard, counters, [&](Value *, Value *highest) {
      builder.CreateStore(
          builder.CreateOr(evaluate.load(may), builder.CreateICmpSGT(highest, builder.getInt64(0))),
          may);
    });
  };
  condition = pool.project(condition, isKnownAhead);
  if (condition->isInvariant()) {
    mayBePositive(1, condition);
    return evaluate.load(may);
  }
  pool.forEachCase(condition, [&](ArrayRef<Literal> literals) {
    // The test with the most counters is bounded, under the others as its guard.
    const Literal *main = &*max_element(reverse(literals), [](Literal a, Literal b) {
      return a.atom->variables.size() < b.atom->variables.size();
    });
    Ex guard = pool.truth(true);
    for (const Literal &literal : literals)
      if (&literal != main)
        guard = pool.both(guard, pool.holds(literal));
    std::vector<RangeNeed> needs;
    std::optional<Relation> relation = relationOf(pool, *main, &needs);
    if (!relation || relation->kind != Relation::Positive) {
      mayBePositive(Polynomial::symbol(pool.cast(Instruction::ZExt, pool.holds(*main), pool.word)),
                    guard);
      return;
    }
    mayBePositive(relation->difference, guard);
    for (const RangeNeed &need : needs) {
      mayBePositive(need.lowest - need.value, guard);
      if (need.highest != INT64_MAX)
        mayBePositive(need.value - need.highest, guard);
    }
  });
  return evaluate.load(may);
}

} // namespace tessera::lift
