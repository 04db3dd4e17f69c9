// The time loop: what decides its length, and what changes from step to step.
#include "frontend/analysis/Guards.h"
#include "frontend/analysis/Plan.h"
#include "frontend/analysis/Rotation.h"

#include <numeric>

using namespace llvm;

namespace tessera::lift {

static void separateData(Plan &plan, Loop &loop) {
  // The test that ends the loop guards every call in it, which makes no value depend on cells.
  for (Carried &carried : loop.carried)
    if (Ex next = withoutGuards(plan.pool, carried.next, plan.pool.both(plan.entered, loop.again));
        plan.isData(carried.next) && !plan.isData(next))
      carried.next = next;
  for (bool changed = true; changed;) {
    auto data =
        find_if(loop.carried, [&](const Carried &carried) { return plan.isData(carried.next); });
    changed = data != loop.carried.end();
    if (changed) {
      plan.carriedData.push_back(*data);
      loop.carried.erase(data);
    }
  }
}

bool analyseTimeLoop(Plan &plan, Statements &body) {
  ExprPool &pool = plan.pool;
  Loop &loop = *plan.trace.timeLoop;
  for (const Statement &statement : body) {
    if (statement.loop == &loop)
      plan.entered = statement.condition;
    else if (statement.kind == Statement::Abort && statement.condition->isInvariant())
      plan.checks.push_back({statement.condition, {}, statement.where, statement.reason});
    else
      return plan.refuse(Refusal::NestedTimeLoops, loop.where);
  }
  plan.step = loop.counter;
  separateData(plan, loop);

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
  working.assume(first).assume(pool.literalsOf(plan.entered));
  for (const Statement &statement : loop.body)
    if (statement.kind == Statement::Abort && !pool.implies(statement.condition, works)) {
      if (!statement.condition->isInvariant())
        return plan.refuse(Refusal::DataDependentAbort, statement.where);
      plan.checks.push_back({statement.condition, {}, statement.where, statement.reason});
    }
  body = loop.body;
  rewrite(body, working);
  for (Carried &carried : plan.carriedData)
    carried.next = working(carried.next);
  plan.again = working(loop.again);

  auto isControl = [&](Ex atom) { return !plan.isData(atom); };
  plan.works = pool.project(works, isControl);
  plan.goesOn = pool.project(plan.again, isControl);
  Ex dataWorks = Rewriter(pool).assume(pool.literalsOf(plan.works))(works);
  Rewriter atStart(pool), afterStep(pool);
  atStart.replace(plan.step, pool.integer(0));
  afterStep.replace(plan.step, pool.add(plan.step, pool.integer(1)));
  for (const Carried &carried : concat<Carried>(loop.carried, plan.carriedData)) {
    atStart.replace(carried.variable, carried.init);
    afterStep.replace(carried.variable, carried.next);
  }
  plan.entered = pool.both(plan.entered, atStart(works));
  plan.kernelGoesOn = afterStep(dataWorks);
  if (plan.isData(plan.again))
    plan.kernelGoesOn = pool.both(plan.kernelGoesOn,
                                  Rewriter(pool).assume(pool.literalsOf(plan.goesOn))(plan.again));

  if (pool.both(plan.works, plan.goesOn)->isInvariant() && plan.kernelGoesOn->isInvariant())
    return plan.refuse(Refusal::EndlessLoop, loop.where);
  return true;
}

/// Whether the kernel can work a value out from the step number, as cheaply as it could look it up.
static bool followsFromStep(Plan &plan, Ex expr) {
  bool simple = true;
  walk(expr, [&](Ex part) {
    if (!part->isInvariant() && part != plan.step)
      simple &=
          part->type->isIntegerTy() && (part->kind == Expr::Op || part->kind == Expr::Decision);
    return !part->isInvariant();
  });
  return simple;
}

/// A check on buffers that take turns need only run once for each turn.
static void checkEachTurn(Plan &plan, Rotation &rotation, std::vector<Check> &checks) {
  ExprPool &pool = plan.pool;
  for (size_t i = 0; i < checks.size(); ++i) {
    Check check = checks[i];
    SmallVector<Ex> variables =
        filter_to_vector(check.fails->variables, [&](Ex v) { return plan.timeVariable(v); });
    if (variables.empty() || check.fails->uses(plan.step) ||
        !all_of(variables, [&](Ex v) { return rotation.periodOf(v); }))
      continue;
    auto values =
        map_to_vector(variables, [&](Ex variable) { return *rotation.valuesOf(variable); });
    size_t period = 1;
    for (const std::vector<Ex> &cycle : values)
      period = std::lcm(period, cycle.size());
    checks[i].fails = pool.truth(false);
    for (size_t step = 0; step < period; ++step) {
      Rewriter turn(pool);
      for (auto [variable, cycle] : zip(variables, values))
        turn.replace(variable, cycle[step % cycle.size()]);
      checks.push_back(check);
      checks.back().fails = pool.both(pool.equal(plan.step, pool.integer(step)), turn(check.fails));
    }
  }
}

bool tabulateSteps(Plan &plan) {
  if (!plan.step)
    return true;
  ExprPool &pool = plan.pool;
  SmallVector<Ex *> places = {&plan.kernelGoesOn};
  SmallVector<Ex> roots;
  for (const Carried &carried : plan.carriedData)
    plan.kernelNexts.push_back(carried.next);
  append_range(places, make_pointer_range(plan.kernelNexts));
  Rewriter tabulated(pool);
  Rotation rotation(plan);
  DenseSet<Ex> reads;
  checkEachTurn(plan, rotation, plan.checks);
  for (Sweep &sweep : plan.sweeps) {
    checkEachTurn(plan, rotation, sweep.checks);
    for (Access &access : sweep.accesses) {
      // From here on a read is known by its access, and its address has no more to say.
      if (access.read && reads.insert(access.read).second)
        tabulated.replace(access.read, access.read);
      for (const Polynomial &subscript : access.subscripts)
        append_range(roots, subscript.symbols());
    }
    for (Ex *expr : sweep.expressions())
      if (none_of(sweep.accesses, [&](Access &access) { return expr == &access.address; }))
        places.push_back(expr);
  }
  for (Ex *place : places)
    roots.push_back(*place);
  for (const Check &check : plan.checks)
    roots.push_back(check.fails);

  walk(roots, [&](Ex part) {
    if (part->isInvariant() || reads.contains(part))
      return false;
    if (!plan.isPerStep(part) || part->kind == Expr::Decision)
      return true;
    if (followsFromStep(plan, part))
      return false;
    if (std::optional<std::vector<Ex>> values =
            rotation.periodOf(part) > 1U ? rotation.valuesOf(part) : std::nullopt) {
      Ex phase = pool.remainder(plan.step, pool.integer(values->size())), chosen = values->back();
      for (auto [index, value] : drop_end(enumerate(*values)))
        chosen = pool.select(pool.equal(phase, pool.integer(index)), value, chosen);
      tabulated.replace(part, chosen);
    } else {
      tabulated.replace(part, pool.make(Expr::Series, part->type, plan.step, plan.series.size()));
      Type *cell = part->isCondition() ? Type::getInt32Ty(part->type->getContext()) : part->type;
      plan.fields.push_back({.cell = cell,
                             .strides = {cell->getPrimitiveSizeInBits() / 8},
                             .tableOffsets = {0},
                             .origins = {nullptr},
                             .names = {"series"},
                             .series = plan.series.size()});
      plan.series.push_back(part);
    }
    return false;
  });
  for (Ex *place : places)
    *place = tabulated(*place);
  for (Check &check : plan.checks)
    check.fails = tabulated(check.fails);
  for (Sweep &sweep : plan.sweeps)
    for (Access &access : sweep.accesses)
      for (Polynomial &subscript : access.subscripts)
        subscript =
            subscript.substitute([&](Ex symbol) { return Polynomial::symbol(tabulated(symbol)); });

  // Tables are filled for as many steps as might run, which the source may never reach.
  SmallVector<Ex> ahead = {plan.works, plan.goesOn};
  append_range(ahead, plan.series);
  Ex read = findPart(
      ahead, [&](Ex part) { return part->kind == Expr::Read && (*part)[0]->uses(plan.step); });
  if (read && plan.stopsItself())
    return plan.refuse(Refusal::EndlessLoop, read->where);
  if (!plan.series.empty() && pool.both(plan.works, plan.goesOn)->isInvariant())
    return plan.refuse(Refusal::EndlessLoop, plan.trace.timeLoop->where);
  return true;
}

} // namespace tessera::lift
