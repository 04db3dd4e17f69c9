#include "frontend/analysis/Plan.h"

#include "frontend/analysis/Guards.h"

using namespace llvm;

namespace tessera::lift {

Counters Sweep::counters() const {
  return map_to_vector<4>(dimensions, [](const Dimension &dimension) { return dimension.counter; });
}

SmallVector<Ex *> Sweep::expressions() {
  SmallVector<Ex *> all = {&condition};
  for (Access &access : accesses)
    append_range(all, ArrayRef{access.writes() ? &access.value : &access.read, &access.address,
                               &access.mask});
  for (Carried &variable : carried)
    append_range(all, ArrayRef{&variable.init, &variable.next});
  for (Check &check : checks)
    all.push_back(&check.fails);
  return all;
}

void Sweep::rewrite(Rewriter &rewriter) {
  for (Ex *expr : expressions())
    *expr = rewriter(*expr);
}

Rewriter Plan::steadier() const {
  Rewriter rewriter(pool);
  for (auto [changing, value] : steady)
    rewriter.replace(changing, value);
  return rewriter;
}

void Plan::assumeEqual(Ex replaced, Ex kept) {
  Rewriter same(pool);
  same.replace(replaced, kept);
  if (replaced->is(Instruction::SExt))
    same.replace((*replaced)[0], pool.narrow(kept, (*replaced)[0]->type, true));
  for (Sweep &sweep : sweeps)
    sweep.rewrite(same);
  for (Polynomial &extent : make_second_range(extents))
    extent = polynomialOf(pool, same(extent.toExpr(pool)));
}

const Carried *Plan::timeVariable(Ex variable) const {
  if (!trace.timeLoop)
    return nullptr;
  const std::vector<Carried> &all = trace.timeLoop->carried;
  auto found = find_if(all, [&](const Carried &carried) { return carried.variable == variable; });
  return found == all.end() ? nullptr : &*found;
}

bool Plan::isData(Ex expr) const {
  return expr->readsWrittenCells || any_of(expr->variables, [&](Ex variable) {
           return variable->kind != Expr::Counter && !timeVariable(variable);
         });
}

bool Plan::isPerStep(Ex expr) const {
  return !expr->readsWrittenCells && all_of(expr->variables, [&](Ex variable) {
    return variable == step || timeVariable(variable);
  });
}

Counters Plan::countersOf(const Sweep &sweep) const {
  Counters counters = sweep.counters();
  if (step)
    counters.insert(counters.begin(), step);
  return counters;
}

void Plan::require(Sweep &sweep, ArrayRef<RangeNeed> needs, Ex mask) {
  Statements aborts;
  lift::require(pool, aborts, needs, mask);
  for (const Statement &abort : aborts)
    sweep.checks.push_back({abort.condition, {}, sweep.where, abort.reason});
}

/// Drops the variables that nothing depends on, such as temporaries declared outside their loop.
static void dropDeadVariables(Trace &trace) {
  DenseSet<Ex> live;
  auto keep = [&](Ex expr) {
    if (expr)
      live.insert_range(expr->variables);
  };
  auto keepStatement = [&](const Statement &statement) {
    for (Ex part : {statement.condition, statement.address, statement.value})
      keep(part);
  };
  forEachStatement(trace.body, keepStatement);
  forEachStatement(trace.leavings, keepStatement);
  keep(trace.exit);
  auto isLive = [&](const Carried &carried) {
    return live.contains(carried.variable) || live.contains(carried.result);
  };
  for (size_t before = -1; before != live.size();) {
    before = live.size();
    for (const Loop &loop : trace.loops) {
      keep(loop.again);
      for (const Polynomial &span : loop.spans)
        for_each(span.symbols(), keep);
      for (const Carried &carried : make_filter_range(loop.carried, isLive)) {
        keep(carried.init);
        keep(carried.next);
      }
    }
  }
  for (Loop &loop : trace.loops)
    erase_if(loop.carried, std::not_fn(isLive));
}

/// Checks that each value is known where it is used, and finds those that the kernel must return.
static bool checkScopes(Plan &plan) {
  DenseSet<Ex> known;
  for (const Carried &carried : plan.carriedData)
    known.insert(carried.variable);
  auto firstUnknown = [&](Ex expr, function_ref<bool(Ex)> isLocal) {
    return findPart(expr, [&](Ex part) {
      bool isVariable = part->operands.empty() && !part->variables.empty();
      return (isVariable || (part->kind == Expr::Read && part->code)) && !known.contains(part) &&
             !plan.isPerStep(part) && !isLocal(part);
    });
  };
  for (Sweep &sweep : plan.sweeps) {
    DenseSet<Ex> local(from_range, sweep.counters());
    for (const Access &access : sweep.accesses)
      local.insert(access.read);
    for (const Carried &carried : sweep.carried)
      local.insert(carried.variable);
    for (Ex *expr : sweep.expressions())
      if (Ex unknown = firstUnknown(*expr, [&](Ex part) { return local.contains(part); }))
        return plan.refuse(Refusal::RowDependence, unknown->where, "a value");
    for (const Carried &carried : sweep.carried)
      known.insert(carried.result);
  }

  SmallVector<Ex> afterwards = {plan.trace.exit, plan.again};
  for (const Statement &leaving : plan.trace.leavings)
    afterwards.push_back(leaving.value);
  for (size_t i = 0; i < afterwards.size(); ++i) {
    if (!afterwards[i])
      continue;
    if (Ex unknown = firstUnknown(afterwards[i], [](Ex) { return false; }))
      return plan.refuse(Refusal::UncountedLoop, unknown->where);
    for (Ex variable : afterwards[i]->variables) {
      const auto carried =
          find_if(plan.carriedData, [&](auto &c) { return c.variable == variable; });
      if (known.contains(variable) && plan.results.insert(variable) &&
          carried != plan.carriedData.end())
        afterwards.push_back(carried->next);
    }
  }
  return true;
}

static bool checkFields(Plan &plan) {
  size_t arrays = 0;
  for (const Field &field : plan.fields)
    arrays += field.origins.size();
  if (arrays > mostFields)
    return plan.refuse(Refusal::TooLarge, plan.sweeps[0].where, Twine(mostFields) + " arrays");
  for (const Sweep &sweep : plan.sweeps) {
    DenseMap<std::tuple<Field *, size_t, Ex>, std::pair<int64_t, int64_t>> ranges;
    for (const Access &access : sweep.accesses)
      for (auto [dim, subscript] : enumerate(access.subscripts)) {
        int64_t offset = subscript.constantTerm();
        auto &[least, most] =
            ranges
                .try_emplace({access.field, dim, subscript.symbolicPart().toExpr(plan.pool)},
                             offset, offset)
                .first->second;
        least = std::min(least, offset), most = std::max(most, offset);
        if (uint64_t(most) - uint64_t(least) > 2 * longestRadius)
          return plan.refuse(Refusal::TooLarge, access.where,
                             Twine(2 * longestRadius) + " cells between two neighbours");
      }
  }
  return true;
}

bool makePlan(Plan &plan) {
  dropDeadVariables(plan.trace);
  Statements body = plan.trace.body;
  if ((plan.trace.timeLoop && !analyseTimeLoop(plan, body)) || !findSweeps(plan, body) ||
      !checkScopes(plan))
    return false;
  simplifyAccesses(plan);
  if (!findFields(plan) || !checkFields(plan) || !analyseDependences(plan))
    return false;
  separateWalls(plan);
  alignCoordinates(plan);
  guardHoistedCalls(plan);
  return tabulateSteps(plan);
}

} // namespace tessera::lift
