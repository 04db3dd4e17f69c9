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

/// The calls of the maths library, which may set `errno`, on steps that might not run.
SmallVector<Ex> earlyCallsOf(Plan &plan) {
  SmallVector<Ex> roots = controlOf(plan), calls;
  append_range(roots, plan.series);
  walk(roots, [&](Ex part) {
    if (part->kind == Expr::Call && !part->isInvariant() && plan.stopsItself() &&
        !cast<Function>(part->value)->doesNotAccessMemory())
      calls.push_back(part);
    return !part->isInvariant();
  });
  sort(calls, OlderFirst());
  return calls;
}

/// Runs `body` without a trace in `errno`. `bindFinalState` repeats the calls of the steps that
/// ran.
void runAhead(Evaluator &evaluate, function_ref<void()> body) {
  IRBuilder<> &builder = evaluate.builder;
  if (earlyCallsOf(evaluate.plan).empty())
    return body();
  Value *place = evaluate.call("__errno_location", builder.getPtrTy(), {});
  Value *saved = builder.CreateLoad(builder.getInt32Ty(), place);
  body();
  builder.CreateStore(saved, place);
}

void fillRow(Evaluator &evaluate, Value *row) {
  IRBuilder<> &builder = evaluate.builder;
  for (auto [series, table] : zip(evaluate.plan.series, evaluate.seriesTables)) {
    Value *entry = evaluate(series);
    if (series->isCondition())
      entry = builder.CreateZExt(entry, builder.getInt32Ty());
    builder.CreateStore(entry, builder.CreateGEP(entry->getType(), table, row));
  }
}

} // namespace

SmallVector<Ex> controlOf(const Plan &plan) {
  SmallVector<Ex> values = {plan.entered, plan.works, plan.goesOn};
  for (const Carried &carried : plan.trace.timeLoop->carried)
    append_range(values, ArrayRef{carried.init, carried.next});
  return values;
}

bool hasFormulaForSteps(Plan &plan) {
  std::vector<Check> unused;
  return stepsWhile(plan, plan.works, unused) && stepsWhile(plan, plan.goesOn, unused);
}

Ex stepFormula(Plan &plan, std::vector<Check> &checks) {
  ExprPool &pool = plan.pool;
  Ex worked = stepsWhile(plan, plan.works, checks);
  Ex followed = worked ? stepsWhile(plan, plan.goesOn, checks) : nullptr;
  if (!followed)
    return nullptr;
  return pool.select(plan.entered, pool.minimum(worked, pool.add(followed, pool.integer(1))),
                     pool.integer(0));
}

Value *countSteps(Evaluator &evaluate, std::vector<Check> &checks) {
  Plan &plan = evaluate.plan;
  ExprPool &pool = plan.pool;
  IRBuilder<> &builder = evaluate.builder;
  std::vector<Check> needed;
  Ex formula = stepFormula(plan, needed);
  // A loop that stops by itself tends to have a limit far too large to count up to. Others are
  // counted if the formula needs checks, or if the replay must show which cells it reads.
  auto readsCells = [](const Carried &carried) {
    return findPart(carried.next, [](Ex part) { return part->kind == Expr::Read; });
  };
  if (formula && (plan.stopsItself() ||
                  (needed.empty() && none_of(plan.trace.timeLoop->carried, readsCells)))) {
    append_range(checks, needed);
    return evaluate(formula);
  }

  if (!evaluate.hasWholeTables)
    return evaluate(pool.select(plan.entered, pool.integer(endless), pool.integer(0)));

  Value *limit = plan.stopsItself() ? evaluate.stepBudget : builder.getInt64(endless);
  AllocaInst *count = evaluate.variable(builder.getInt64(0));
  evaluate.when(evaluate(plan.entered), [&] {
    State state(evaluate);
    runAhead(evaluate, [&] {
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
  });
  if (plan.stopsItself())
    evaluate.prepareSteps(evaluate.load(count));
  return evaluate.load(count);
}

void fillSeries(Evaluator &evaluate) {
  State state(evaluate);
  runAhead(evaluate, [&] {
    evaluate.forEach(evaluate.stepCount, [&](Value *step) {
      state.bind(step);
      fillRow(evaluate, step);
      evaluate.when(evaluate(evaluate.plan.goesOn), [&] { state.advance(); });
    });
  });
}

Value *stepsOfRound(IRBuilder<> &builder, const Rounds &rounds, Value *points) {
  constexpr int64_t pointsForStep = 16, fewestSteps = 64, mostSteps = 1 << 14;
  Value *turns = builder.CreateBinaryIntrinsic(
      Intrinsic::umin, builder.CreateUDiv(points, builder.getInt64(pointsForStep * rounds.period)),
      builder.getInt64(mostSteps / rounds.period));
  turns = builder.CreateAdd(turns, builder.getInt64(divideCeil(fewestSteps, rounds.period)));
  return builder.CreateMul(turns, builder.getInt64(rounds.period));
}

Value *runInRounds(Evaluator &evaluate, const Rounds &rounds, function_ref<Value *(Value *)> call,
                   function_ref<Value *(Ex)> resultOf) {
  Plan &plan = evaluate.plan;
  IRBuilder<> &builder = evaluate.builder;
  State state(evaluate);
  auto data = map_to_vector(plan.carriedData, [&](const Carried &carried) {
    return evaluate.variable(evaluate(carried.init));
  });
  AllocaInst *done = evaluate.variable(builder.getInt64(0));
  // Whether the step after those that are prepared does its work, as far as no cell decides that.
  AllocaInst *hasMore = evaluate.variable(evaluate(plan.entered));
  evaluate.loop([&] {
    Value *first = evaluate.load(done);
    AllocaInst *count = evaluate.variable(builder.getInt64(0));
    auto prepareStep = [&] {
      Value *row = evaluate.load(count), *rows = builder.CreateAdd(row, builder.getInt64(1));
      builder.CreateStore(rows, count);
      evaluate.scoped([&] {
        state.bind(builder.CreateAdd(first, row));
        fillRow(evaluate, row);
        builder.CreateStore(evaluate(plan.goesOn), hasMore);
        evaluate.when(evaluate(plan.goesOn), [&] { state.advance(); });
      });
      evaluate.when(evaluate.load(hasMore), [&] {
        state.bind(builder.CreateAdd(first, rows));
        builder.CreateStore(evaluate(plan.works), hasMore);
      });
      return builder.CreateAnd(evaluate.load(hasMore),
                               builder.CreateICmpSLT(rows, evaluate.tableRows));
    };
    evaluate.when(evaluate.load(hasMore),
                  [&] { runAhead(evaluate, [&] { evaluate.loop(prepareStep); }); });

    evaluate.bind(rounds.firstStep, first);
    for (auto [argument, slot] : zip(rounds.firstValues, data))
      evaluate.bind(argument, evaluate.load(slot));
    builder.CreateStore(builder.CreateAdd(first, call(evaluate.load(count))), done);
    for (auto [next, slot] : zip(rounds.kernel.kernelNexts, data))
      builder.CreateStore(resultOf(next), slot);
    return builder.CreateAnd(evaluate.load(hasMore), resultOf(rounds.kernel.kernelGoesOn));
  });
  return evaluate.load(done);
}

void bindFinalState(Evaluator &evaluate, Value *stepsRun) {
  Plan &plan = evaluate.plan;
  IRBuilder<> &builder = evaluate.builder;
  Value *ran = builder.CreateICmpSGT(stepsRun, builder.getInt64(0));
  Value *lastStep = builder.CreateSub(stepsRun, builder.CreateZExt(ran, builder.getInt64Ty()));
  State state(evaluate);
  SmallVector<Ex> calls = earlyCallsOf(plan);
  auto repeatCalls = [&] {
    for (Ex call : calls)
      evaluate(call);
  };
  if (!plan.trace.timeLoop->carried.empty() || !calls.empty())
    evaluate.forEach(lastStep, [&](Value *step) {
      state.bind(step);
      repeatCalls();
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
    repeatCalls();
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
