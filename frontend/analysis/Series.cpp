// The last step: what changes from step to step becomes a table that is filled on entry.
#include "frontend/analysis/Guards.h"
#include "frontend/analysis/Plan.h"
#include "frontend/analysis/Rotation.h"

#include <numeric>

using namespace llvm;

namespace tessera::lift {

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

static bool tabulate(Plan &plan) {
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

std::optional<Plan> tabulateSteps(Grids grids) {
  Plan plan(std::move(grids));
  return tabulate(plan) ? std::optional(std::move(plan)) : std::nullopt;
}

} // namespace tessera::lift
