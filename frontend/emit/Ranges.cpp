// A value is bounded in closed form where it moves one way with a counter, and by a run over that
// counter where it does not.
#include "frontend/emit/Ranges.h"

using namespace llvm;

namespace tessera::lift {
namespace {

/// A quotient such as `(i + 1) / 2` as arithmetic on words, which moves one way with its only
/// counter; or null.
Ex asQuotient(ExprPool &pool, Ex symbol) {
  Ex value = symbol->is(Instruction::SExt) ? (*symbol)[0] : symbol;
  if ((!value->is(Instruction::SDiv) && !value->is(Instruction::AShr)) ||
      (*value)[1]->constant().value_or(0) <= 0 || value->variables.size() != 1)
    return nullptr;
  Polynomial dividend = polynomialOf(pool, (*value)[0]);
  Polynomial moving = dividend.termsWith([](Ex part) { return !part->isInvariant(); });
  std::optional<int64_t> slope = moving.coefficientOf(value->variables[0]).constant();
  if (!slope || moving != Polynomial::symbol(value->variables[0]) * *slope)
    return nullptr;
  return pool.binary(value->code, dividend.toExpr(pool), pool.widen((*value)[1]));
}

class RangeFinder {
public:
  using Use = function_ref<void(Value *, Value *)>;

  RangeFinder(Evaluator &evaluate, const Polynomial &value, Ex guard, const Counters &counters)
      : evaluate(evaluate), pool(evaluate.pool), builder(evaluate.builder), value(value),
        guard(evaluate.knownPartOf(guard)), counters(counters),
        scanned(from_range, scannedBy(pool, value)) {}

  void run(Use use) {
    Value *isLive = evaluate(guardOn({}));
    for (Ex counter : counters)
      isLive =
          builder.CreateAnd(isLive, builder.CreateICmpSGT(extentOf(counter), builder.getInt64(0)));
    evaluate.when(isLive, [&] {
      limitScan();
      scan(0, use);
    });
  }

private:
  Value *extentOf(Ex counter) {
    return counter == evaluate.plan.step ? evaluate.stepCount
                                         : evaluate(evaluate.plan.extents[counter]);
  }

  void limitScan() {
    Value *points = builder.getInt64(1);
    for (Ex counter : scanned)
      points = builder.CreateMul(points, extentOf(counter));
    if (scanned.contains(evaluate.plan.step) && evaluate.plan.stopsItself())
      evaluate.prepareSteps(evaluate.stepCount);
    if (evaluate.pointBudget && !scanned.empty())
      evaluate.failIf(builder.CreateICmpUGT(points, evaluate.pointBudget),
                      "a check would have to visit every cell");
  }

  Ex guardOn(ArrayRef<Ex> known) {
    return pool.project(guard, [&](Ex atom) {
      return all_of(atom->variables, [&](Ex variable) { return is_contained(known, variable); });
    });
  }

  void scan(size_t depth, Use use) {
    if (depth == scanned.size()) {
      evaluate.when(evaluate(guardOn(scanned.getArrayRef())), [&] { bound(use); });
      return;
    }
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
    bool mayBeLong = counter == evaluate.plan.step
                         ? evaluate.plan.stopsItself()
                         : !scanned.empty() && findPart(rest, [&](Ex part) {
                             return part->kind == Expr::Read && part->uses(counter);
                           });
    auto search = [&](Value *from, Value *to, int64_t by) {
      constexpr int64_t mostTries = 64;
      if (mayBeLong)
        to = builder.CreateBinaryIntrinsic(
            by > 0 ? Intrinsic::smin : Intrinsic::smax, to,
            builder.CreateAdd(from, builder.getInt64(by * mostTries)));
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
      for (Ex symbol : value.symbols())
        if (Ex quotient = symbol->uses(counter) ? asQuotient(pool, symbol) : nullptr) {
          Value *a = valueAt(quotient, counter, first), *b = valueAt(quotient, counter, last);
          add(symbol, builder.CreateBinaryIntrinsic(Intrinsic::smin, a, b),
              builder.CreateBinaryIntrinsic(Intrinsic::smax, a, b));
        }
    }
    for (Ex symbol : value.symbols())
      if (symbol->kind == Expr::Wrap && isOpen(symbol))
        add(symbol, builder.getInt64(0),
            builder.CreateSub(evaluate((*symbol)[1]), builder.getInt64(1)));
    evaluate.when(isLive, [&] { use(lowest, highest); });
  }

  Value *valueAt(Ex expr, Ex counter, Value *index) {
    Value *result = nullptr;
    evaluate.scoped([&] {
      evaluate.bind(counter, index);
      result = evaluate(expr);
    });
    return result;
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

/// The terms that share counters with the given one, directly or through other terms.
Polynomial termsTiedTo(Ex counter, const Polynomial &value) {
  SmallVector<SmallVector<Ex, 4>> ties;
  for (const auto &term : value.terms())
    for (SmallVector<Ex, 4> &tie = ties.emplace_back(); Ex factor : term.first)
      append_range(tie, factor->variables);
  SmallSetVector<Ex, 4> tied;
  tied.insert(counter);
  for (size_t next = 0; next < tied.size(); ++next)
    for (const auto &tie : ties)
      if (is_contained(tie, tied[next]))
        tied.insert_range(tie);
  return value.termsWith([&](Ex factor) {
    return any_of(factor->variables, [&](Ex variable) { return tied.contains(variable); });
  });
}

} // namespace

Counters scannedBy(ExprPool &pool, const Polynomial &value) {
  SmallVector<Ex> symbols = value.symbols();
  auto hasClosedForm = [&](Ex symbol) {
    if (symbol->kind == Expr::Counter || symbol->kind == Expr::Wrap)
      return true;
    // In `i - 2 * (i / 2)`, the bounds of the terms would say little about the sum.
    return asQuotient(pool, symbol) &&
           count_if(symbols, [&](Ex other) { return other->uses(symbol->variables[0]); }) == 1;
  };
  SmallSetVector<Ex, 4> scanned;
  for (const auto &term : value.terms()) {
    auto varying = filter_to_vector(term.first, [](Ex factor) { return !factor->isInvariant(); });
    if (varying.size() != 1 || !hasClosedForm(varying[0]))
      for (Ex factor : varying)
        scanned.insert_range(factor->variables);
  }
  return {scanned.begin(), scanned.end()};
}

void forRange(Evaluator &evaluate, const Polynomial &value, Ex guard, const Counters &counters,
              function_ref<void(Value *, Value *)> use) {
  ExprPool &pool = evaluate.pool;
  IRBuilder<> &builder = evaluate.builder;
  Counters scanned = scannedBy(pool, value);
  Polynomial part = scanned.size() > 1 ? termsTiedTo(scanned[0], value) : value;
  if (scannedBy(pool, value - part).empty())
    return RangeFinder(evaluate, value, guard, counters).run(use);

  // `row[i] * n + column[j]` takes a run over each counter, and none over their product.
  AllocaInst *least = evaluate.variable(builder.getInt64(INT64_MAX)),
             *most = evaluate.variable(builder.getInt64(INT64_MIN));
  RangeFinder(evaluate, part, guard, counters).run([&](Value *lowest, Value *highest) {
    evaluate.accumulate(least, Intrinsic::smin, lowest);
    evaluate.accumulate(most, Intrinsic::smax, highest);
  });
  Value *low = evaluate.load(least), *high = evaluate.load(most);
  evaluate.when(builder.CreateICmpSLE(low, high), [&] {
    forRange(evaluate, value - part, guard, counters, [&](Value *lowest, Value *highest) {
      use(builder.CreateAdd(low, lowest), builder.CreateAdd(high, highest));
    });
  });
}

} // namespace tessera::lift
