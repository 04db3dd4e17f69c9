#include "frontend/analysis/TimeLoop.h"

#include "frontend/analysis/Guards.h"

using namespace llvm;

namespace tessera::lift {

Rewriter Steps::steadier() const {
  Rewriter rewriter(pool);
  for (auto [changing, value] : steady)
    rewriter.replace(changing, value);
  return rewriter;
}

const Carried *Steps::timeVariable(Ex variable) const {
  if (!trace.timeLoop)
    return nullptr;
  const std::vector<Carried> &all = trace.timeLoop->carried;
  auto found = find_if(all, [&](const Carried &carried) { return carried.variable == variable; });
  return found == all.end() ? nullptr : &*found;
}

bool Steps::isData(Ex expr) const {
  return expr->readsWrittenCells || any_of(expr->variables, [&](Ex variable) {
           return variable->kind != Expr::Counter && !timeVariable(variable);
         });
}

bool Steps::isPerStep(Ex expr) const {
  return !expr->readsWrittenCells && all_of(expr->variables, [&](Ex variable) {
    return variable == step || timeVariable(variable);
  });
}

static void separateData(Steps &steps, Loop &loop) {
  // The test that ends the loop guards every call in it, which makes no value depend on cells.
  for (Carried &carried : loop.carried)
    if (Ex next =
            withoutGuards(steps.pool, carried.next, steps.pool.both(steps.entered, loop.again));
        steps.isData(carried.next) && !steps.isData(next))
      carried.next = next;
  for (bool changed = true; changed;) {
    auto data =
        find_if(loop.carried, [&](const Carried &carried) { return steps.isData(carried.next); });
    changed = data != loop.carried.end();
    if (changed) {
      steps.carriedData.push_back(*data);
      loop.carried.erase(data);
    }
  }
}

static bool separateControl(Steps &steps) {
  Statements &body = steps.body;
  ExprPool &pool = steps.pool;
  Loop &loop = *steps.trace.timeLoop;
  for (const Statement &statement : body) {
    if (statement.loop == &loop)
      steps.entered = statement.condition;
    else if (statement.kind == Statement::Abort && statement.condition->isInvariant())
      steps.checks.push_back({statement.condition, {}, statement.where, statement.reason});
    else
      return steps.refuse(Refusal::NestedTimeLoops, loop.where);
  }
  steps.step = loop.counter;
  separateData(steps, loop);

  // The tests that come before all the work decide whether a step counts at all.
  SmallVector<Literal> first = pool.literalsOf(loop.again);
  erase_if(first, [&](Literal test) {
    return test.atom->readsWrittenCells ||
           !all_of(loop.body,
                   [&](const Statement &statement) {
                     return statement.kind == Statement::Abort ||
                            pool.implies(statement.condition, pool.holds(test));
                   }) ||
           any_of(test.atom->variables, [](Ex variable) { return variable->kind == Expr::Result; });
  });
  Ex works = pool.truth(true);
  for (Literal test : first)
    works = pool.both(works, pool.holds(test));
  Rewriter working(pool);
  working.assume(first).assume(pool.literalsOf(steps.entered));
  for (const Statement &statement : loop.body)
    if (statement.kind == Statement::Abort && !pool.implies(statement.condition, works)) {
      if (!statement.condition->isInvariant())
        return steps.refuse(Refusal::DataDependentAbort, statement.where);
      steps.checks.push_back({statement.condition, {}, statement.where, statement.reason});
    }
  body = loop.body;
  rewrite(body, working);
  for (Carried &carried : steps.carriedData)
    carried.next = working(carried.next);
  steps.again = working(loop.again);

  auto isControl = [&](Ex atom) { return !steps.isData(atom); };
  steps.works = pool.project(works, isControl);
  steps.goesOn = pool.project(steps.again, isControl);
  Ex dataWorks = Rewriter(pool).assume(pool.literalsOf(steps.works))(works);
  Rewriter atStart(pool), afterStep(pool);
  atStart.replace(steps.step, pool.integer(0));
  afterStep.replace(steps.step, pool.add(steps.step, pool.integer(1)));
  for (const Carried &carried : concat<Carried>(loop.carried, steps.carriedData)) {
    atStart.replace(carried.variable, carried.init);
    afterStep.replace(carried.variable, carried.next);
  }
  steps.entered = pool.both(steps.entered, atStart(works));
  steps.kernelGoesOn = afterStep(dataWorks);
  if (steps.isData(steps.again))
    steps.kernelGoesOn = pool.both(
        steps.kernelGoesOn, Rewriter(pool).assume(pool.literalsOf(steps.goesOn))(steps.again));

  if (pool.both(steps.works, steps.goesOn)->isInvariant() && steps.kernelGoesOn->isInvariant())
    return steps.refuse(Refusal::EndlessLoop, loop.where);
  return true;
}

std::optional<Steps> analyseTimeLoop(Trace &trace) {
  Steps steps(trace);
  return !trace.timeLoop || separateControl(steps) ? std::optional(std::move(steps)) : std::nullopt;
}

} // namespace tessera::lift
