#include "frontend/emit/Rounds.h"

#include "frontend/emit/Replay.h"

#include <numeric>

using namespace llvm;

namespace tessera::lift {

static void forEachAtom(ArrayRef<Ex> conditions, function_ref<void(Ex)> visit) {
  walk(conditions, [&](Ex part) {
    if (part->kind != Expr::Decision)
      visit(part);
    return part->kind == Expr::Decision;
  });
}

/// What the checks on entry cannot do without. A guard they can drop, and assume the worst.
static SmallVector<Ex> essentialsOf(Plan &plan) {
  SmallVector<Ex> values, guards, failures;
  for (const Check &check : plan.checks)
    failures.push_back(check.fails);
  for (const Sweep &sweep : plan.sweeps) {
    guards.push_back(sweep.condition);
    for (const Check &check : sweep.checks)
      failures.push_back(check.fails);
    for (const Access &access : sweep.accesses) {
      guards.push_back(access.mask);
      for (const Polynomial &subscript : access.subscripts)
        append_range(values, subscript.symbols());
    }
  }
  DenseSet<Ex> isGuard;
  forEachAtom(guards, [&](Ex atom) { isGuard.insert(atom); });
  forEachAtom(failures, [&](Ex atom) {
    bool namesOneStep =
        atom->predicate == CmpInst::ICMP_EQ && (*atom)[0] == plan.step && (*atom)[1]->constant();
    if (!isGuard.contains(atom) && !namesOneStep)
      values.push_back(atom);
  });
  return values;
}

static bool suitsRounds(Plan &plan) {
  if (!plan.stopsItself())
    return false;
  bool isCounted = !hasFormulaForSteps(plan);
  // Only reads that happen before the first round are checked against the written arrays.
  SmallVector<Ex> ahead = controlOf(plan);
  append_range(ahead, plan.series);
  return (isCounted || !plan.series.empty()) &&
         !findPart(ahead, [](Ex part) { return part->kind == Expr::Read; }) &&
         !findPart(essentialsOf(plan), [&](Ex part) {
           return part->kind == Expr::Series || (isCounted && part == plan.step);
         });
}

/// Makes the kernel's step number start at `first`, except in its tables.
static void shiftSteps(Plan &plan, Ex first) {
  ExprPool &pool = plan.pool;
  Rewriter shifted(pool, [&](Ex part) {
    return part->kind == Expr::Series ? pool.remake(*part, plan.step) : part;
  });
  shifted.replace(plan.step, pool.add(plan.step, first));
  for (Sweep &sweep : plan.sweeps) {
    sweep.rewrite(shifted);
    for (Access &access : sweep.accesses)
      for (Polynomial &subscript : access.subscripts)
        subscript = subscript.substitute([&](Ex symbol) {
          return symbol == plan.step ? Polynomial::symbol(symbol) + Polynomial::symbol(first)
                                     : Polynomial::symbol(shifted(symbol));
        });
  }
  for (Ex &next : plan.kernelNexts)
    next = shifted(next);
  plan.kernelGoesOn = shifted(plan.kernelGoesOn);
}

std::shared_ptr<Rounds> planRounds(Plan &plan, Function &function) {
  if (!suitsRounds(plan))
    return nullptr;
  // Something that is known on entry, and equal to nothing else.
  auto newArgument = [&](Type *type) {
    return plan.pool.input(
        new FreezeInst(PoisonValue::get(type), "", function.getEntryBlock().getFirstInsertionPt()));
  };
  auto rounds = std::make_shared<Rounds>(plan, newArgument(plan.pool.word));
  Plan &kernel = rounds->kernel;
  DenseMap<const Field *, Field *> copies;
  for (auto [field, copy] : zip(plan.fields, kernel.fields)) {
    copies[&field] = &copy;
    rounds->period = std::lcm(rounds->period, int64_t(field.origins.size()));
  }
  for (Sweep &sweep : kernel.sweeps)
    for (Access &access : sweep.accesses)
      access.field = copies[access.field];

  shiftSteps(kernel, rounds->firstStep);
  for (Carried &carried : kernel.carriedData)
    carried.init = rounds->firstValues.emplace_back(newArgument(carried.variable->type));
  kernel.results.insert_range(kernel.kernelNexts);
  kernel.results.insert(kernel.kernelGoesOn);
  return rounds;
}

} // namespace tessera::lift
