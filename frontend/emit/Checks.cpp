#include "frontend/emit/Checks.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"

#include <set>

using namespace llvm;

namespace tessera::lift {

void refuseTraps(Site &site, Evaluator &evaluate) {
  constexpr uint64_t x86Masks = 0x1F80, aarch64Enables = 0x9F00;
  IRBuilder<> &builder = evaluate.builder;
  const Triple &target = site.region.function().getParent()->getTargetTriple();
  Value *enabled = nullptr;
  if (target.isX86()) {
    AllocaInst *control = evaluate.allocate(builder.getInt32Ty());
    builder.CreateIntrinsic(Intrinsic::x86_sse_stmxcsr, {control});
    enabled = builder.CreateAnd(builder.CreateNot(evaluate.load(control)), x86Masks);
  } else if (target.isAArch64()) {
    enabled =
        builder.CreateAnd(builder.CreateIntrinsic(Intrinsic::aarch64_get_fpcr, {}), aarch64Enables);
  }
  if (enabled)
    site.failAtOnceIf(builder.CreateIsNotNull(enabled), "floating-point traps are enabled");
}

void emitChecks(Site &site, Evaluator &evaluate) {
  Plan &plan = evaluate.plan;
  ExprPool &pool = plan.pool;
  const Region &region = site.region;
  std::set<std::pair<Ex, Counters>> done;
  auto run = [&](const Check &check, Ex fails, const Counters &counters) {
    if (fails == pool.truth(false) || !done.emplace(fails, counters).second)
      return;
    // The message names no file, so a line in a header, such as that of `at()`, would mislead.
    Place where = check.where;
    while (where && region.where && where->getInlinedAt() &&
           where->getFile() != region.where->getFile())
      where = where->getInlinedAt();
    std::string line = where ? ", line " + std::to_string(where->getLine()) : "";
    site.failIf(mayHold(evaluate, fails, counters), check.reason + line);
  };
  for (const Check &check : plan.checks)
    run(check, check.fails, check.counters);
  for (const Sweep &sweep : plan.sweeps)
    for (const Check &check : sweep.checks)
      run(check, pool.both(sweep.condition, check.fails), plan.countersOf(sweep));
}

} // namespace tessera::lift
