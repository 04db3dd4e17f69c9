#include "frontend/analysis/Nests.h"

using namespace llvm;

namespace tessera::lift {

bool Sweep::setsRowEnds() const {
  return dimensions.size() == 2 && any_of(accesses, [](const Access &access) {
           return access.writes() && access.subscripts.size() == 3 &&
                  all_of(access.subscripts.back().symbols(), std::mem_fn(&Expr::isInvariant));
         });
}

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

void Nests::assumeEqual(Ex replaced, Ex kept) {
  Rewriter same(pool);
  same.replace(replaced, kept);
  if (replaced->is(Instruction::SExt))
    same.replace((*replaced)[0], pool.narrow(kept, (*replaced)[0]->type, true));
  for (Sweep &sweep : sweeps)
    sweep.rewrite(same);
  for (Polynomial &extent : make_second_range(extents))
    extent = polynomialOf(pool, same(extent.toExpr(pool)));
}

Counters Nests::countersOf(const Sweep &sweep) const {
  Counters counters = sweep.counters();
  if (step)
    counters.insert(counters.begin(), step);
  return counters;
}

void Nests::require(Sweep &sweep, ArrayRef<RangeNeed> needs, Ex mask) {
  Statements aborts;
  lift::require(pool, aborts, needs, mask);
  for (const Statement &abort : aborts)
    sweep.checks.push_back({abort.condition, {}, sweep.where, abort.reason});
}

bool checkScopes(Nests &nests) {
  DenseSet<Ex> known;
  for (const Carried &carried : nests.carriedData)
    known.insert(carried.variable);
  auto firstUnknown = [&](Ex expr, function_ref<bool(Ex)> isLocal) {
    return findPart(expr, [&](Ex part) {
      bool isVariable = part->operands.empty() && !part->variables.empty();
      return (isVariable || (part->kind == Expr::Read && part->code)) && !known.contains(part) &&
             !nests.isPerStep(part) && !isLocal(part);
    });
  };
  for (Sweep &sweep : nests.sweeps) {
    DenseSet<Ex> local(from_range, sweep.counters());
    for (const Access &access : sweep.accesses)
      local.insert(access.read);
    for (const Carried &carried : sweep.carried)
      local.insert(carried.variable);
    for (Ex *expr : sweep.expressions())
      if (Ex unknown = firstUnknown(*expr, [&](Ex part) { return local.contains(part); }))
        return nests.refuse(Refusal::RowDependence, unknown->where, "a value");
    for (const Carried &carried : sweep.carried)
      known.insert(carried.result);
  }

  SmallVector<Ex> afterwards = {nests.trace.exit, nests.again};
  for (const Statement &leaving : nests.trace.leavings)
    afterwards.push_back(leaving.value);
  for (size_t i = 0; i < afterwards.size(); ++i) {
    if (!afterwards[i])
      continue;
    if (Ex unknown = firstUnknown(afterwards[i], [](Ex) { return false; }))
      return nests.refuse(Refusal::UncountedLoop, unknown->where);
    for (Ex variable : afterwards[i]->variables) {
      const auto carried =
          find_if(nests.carriedData, [&](auto &c) { return c.variable == variable; });
      if (known.contains(variable) && nests.results.insert(variable) &&
          carried != nests.carriedData.end())
        afterwards.push_back(carried->next);
    }
  }
  return true;
}

} // namespace tessera::lift
