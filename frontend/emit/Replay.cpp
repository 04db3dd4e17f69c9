#include "frontend/emit/Replay.h"

using namespace llvm;

namespace tessera::lift {
namespace {

/// Stands for "no limit", and leaves room to add to it.
constexpr int64_t endless = INT64_MAX / 4;

/// The time loop's variables that do not depend on cells.
class State {
public:
  explicit State(Evaluator &evaluate)
      : evaluate(evaluate), carried(evaluate.plan.trace.timeLoop->carried) {
    for (const Carried &variable : carried)
      slots.push_back(evaluate.variable(evaluate(variable.init)));
  }

  void bind(Value *step) {
    evaluate.bind(evaluate.plan.step, step);
    for (auto [variable, slot] : zip(carried, slots))
      evaluate.bind(variable.variable, evaluate.load(slot));
  }

  void advance() {
    for (auto [variable, slot] : zip(carried, slots))
      evaluate.builder.CreateStore(evaluate(variable.next), slot);
  }

private:
  Evaluator &evaluate;
  ArrayRef<Carried> carried;
  SmallVector<AllocaInst *> slots;
};

/// The number of steps before a test of the step number first fails, or null.
Ex stepsWhile(Plan &plan, Ex condition, std::vector<Check> &checks) {
  ExprPool &pool = plan.pool;
  SmallVector<Literal> tests = pool.literalsOf(condition);
  if (Rewriter(pool).assume(tests)(condition) != pool.truth(true))
    return nullptr;
  Ex fewest = pool.integer(endless);
  for (Literal test : tests) {
    std::vector<RangeNeed> needs;
    std::optional<Relation> relation = relationOf(pool, test, &needs);
    if (!relation || relation->kind != Relation::Positive)
      return nullptr;
    Polynomial span = relation->difference + Polynomial::symbol(plan.step);
    if (!span.toExpr(pool)->isInvariant())
      return nullptr;
    // If the test holds at first and the span is negative, the span has overflowed.
    auto at = [&](Ex step, Ex expr) { return Rewriter(pool).replace(plan.step, step)(expr); };
    Ex steps = pool.select(pool.less(span.toExpr(pool), pool.integer(0)), pool.integer(endless),
                           span.toExpr(pool));
    steps = pool.select(at(pool.integer(0), pool.holds(test)),
                        pool.minimum(steps, pool.integer(endless)), pool.integer(0));
    for (const RangeNeed &need : needs)
      for (Ex end : {pool.integer(0), steps})
        checks.push_back(
            {at(end, need.violated(pool)), {}, test.atom->where, "the step number wraps around"});
    fewest = pool.minimum(fewest, steps);
  }
  return fewest;
}

} // namespace

Value *countSteps(Evaluator &evaluate, std::vector<Check> &checks) {
  Plan &plan = evaluate.plan;
  ExprPool &pool = plan.pool;
  IRBuilder<> &builder = evaluate.builder;
  std::vector<Check> needed;
  Ex worked = stepsWhile(plan, plan.works, needed);
  Ex followed = worked ? stepsWhile(plan, plan.goesOn, needed) : nullptr;
  // A loop that stops by itself tends to have a limit far too large to count up to. Others are
  // counted if the formula needs checks, or if the replay must show which cells it reads.
  auto readsCells = [](const Carried &carried) {
    return findPart(carried.next, [](Ex part) { return part->kind == Expr::Read; });
  };
  if (followed && (plan.stopsItself() ||
                   (needed.empty() && none_of(plan.trace.timeLoop->carried, readsCells)))) {
    append_range(checks, needed);
    return evaluate(pool.select(
        plan.entered, pool.minimum(worked, pool.add(followed, pool.integer(1))), pool.integer(0)));
  }

  Value *limit = plan.stopsItself() ? evaluate.stepBudget : builder.getInt64(endless);
  AllocaInst *count = evaluate.variable(builder.getInt64(0));
  evaluate.when(evaluate(plan.entered), [&] {
    State state(evaluate);
    evaluate.loop([&] {
      Value *step = evaluate.load(count);
      state.bind(step);
      AllocaInst *goesOn = evaluate.variable(builder.getFalse());
      evaluate.when(evaluate(plan.works), [&] {
        builder.CreateStore(builder.CreateAdd(step, builder.getInt64(1)), count);
        builder.CreateStore(evaluate(plan.goesOn), goesOn);
        evaluate.when(evaluate(plan.goesOn), [&] { state.advance(); });
      });
      return builder.CreateAnd(evaluate.load(goesOn), builder.CreateICmpSLT(step, limit));
    });
  });
  if (plan.stopsItself())
    evaluate.prepareSteps(evaluate.load(count));
  return evaluate.load(count);
}

void fillSeries(Evaluator &evaluate) {
  IRBuilder<> &builder = evaluate.builder;
  State state(evaluate);
  evaluate.forEach(evaluate.stepCount, [&](Value *step) {
    state.bind(step);
    for (auto [series, table] : zip(evaluate.plan.series, evaluate.seriesTables)) {
      Value *entry = evaluate(series);
      if (series->isCondition())
        entry = builder.CreateZExt(entry, builder.getInt32Ty());
      builder.CreateStore(entry, builder.CreateGEP(entry->getType(), table, step));
    }
    evaluate.when(evaluate(evaluate.plan.goesOn), [&] { state.advance(); });
  });
}

void bindFinalState(Evaluator &evaluate, Value *stepsRun) {
  Plan &plan = evaluate.plan;
  IRBuilder<> &builder = evaluate.builder;
  Value *ran = builder.CreateICmpSGT(stepsRun, builder.getInt64(0));
  Value *lastStep = builder.CreateSub(stepsRun, builder.CreateZExt(ran, builder.getInt64Ty()));
  State state(evaluate);
  if (!plan.trace.timeLoop->carried.empty())
    evaluate.forEach(lastStep, [&](Value *step) {
      state.bind(step);
      state.advance();
    });

  // The loop ends after the work of its last step, or before that of the next.
  SmallVector<std::pair<Carried, AllocaInst *>> data;
  for (const Carried &carried : plan.carriedData)
    if (plan.results.contains(carried.variable))
      data.emplace_back(carried, evaluate.variable(builder.CreateSelect(
                                     ran, evaluate(carried.variable), evaluate(carried.init))));
  AllocaInst *step = evaluate.variable(lastStep);
  evaluate.when(ran, [&] {
    state.bind(lastStep);
    evaluate.when(evaluate(plan.again), [&] {
      state.advance();
      for (auto &[carried, slot] : data)
        builder.CreateStore(evaluate(carried.next), slot);
      builder.CreateStore(stepsRun, step);
    });
  });
  state.bind(evaluate.load(step));
  for (auto &[carried, slot] : data)
    evaluate.bind(carried.variable, evaluate.load(slot));
}

} // namespace tessera::lift
