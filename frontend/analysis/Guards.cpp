#include "frontend/analysis/Guards.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace tessera::lift {

static Intrinsic::ID intrinsicOf(Ex call) { return cast<Function>(call->value)->getIntrinsicID(); }

/// LLVM turns these into arithmetic, whatever becomes of `errno`.
static bool isSimplePower(Ex call) {
  if (!is_contained({"pow", "powf"}, call->value->getName()) && intrinsicOf(call) != Intrinsic::pow)
    return false;
  auto *exponent = dyn_cast_if_present<ConstantFP>((*call)[1]->value);
  return exponent && any_of(ArrayRef{-1.0, 0.0, 1.0, 2.0},
                            [&](double simple) { return exponent->isExactlyValue(simple); });
}

static bool reachesLibrary(Ex call) {
  namespace I = Intrinsic;
  return is_contained<I::ID>({I::not_intrinsic, I::acos, I::asin, I::atan, I::atan2, I::cos,
                              I::cosh, I::exp, I::exp10, I::exp2, I::ldexp, I::log, I::log10,
                              I::log2, I::pow, I::sin, I::sinh, I::tan, I::tanh},
                             intrinsicOf(call));
}

Ex guardCall(ExprPool &pool, CallBase &call, Ex pure, Ex guard) {
  if (pure->kind != Expr::Call || guardOf(pure))
    return pure;
  Expr node = *pure;
  if (isSimplePower(pure)) {
    node.value = Intrinsic::getOrInsertDeclaration(call.getModule(), Intrinsic::pow, node.type);
    return pool.remake(node, pure->operands);
  }
  bool setsErrno = !isa<IntrinsicInst>(call) && !call.doesNotAccessMemory();
  if (setsErrno && intrinsicOf(pure) == Intrinsic::sqrt)
    node.value = call.getCalledFunction();
  if (!reachesLibrary(&node) || (!setsErrno && pure->isInvariant()))
    return pure;
  node.code = 1;
  SmallVector<Ex, 3> operands = pure->operands;
  operands.push_back(guard);
  return pool.remake(node, operands);
}

static Ex withGuard(ExprPool &pool, Ex call, Ex guard) {
  SmallVector<Ex, 3> operands = call->operands;
  operands.back() = guard;
  return pool.remake(*call, operands);
}

Ex narrowGuard(ExprPool &pool, Ex call, Ex condition) {
  return withGuard(pool, call, pool.both(guardOf(call), condition));
}

Ex withoutGuards(ExprPool &pool, Ex expr, Ex known) {
  return Rewriter(pool, [&](Ex part) {
    bool follows = guardOf(part) && pool.implies(known, guardOf(part));
    return follows ? withGuard(pool, part, pool.truth(true)) : part;
  })(expr);
}

void guardHoistedCalls(Nests &nests) {
  ExprPool &pool = nests.pool;
  for (Sweep &sweep : nests.sweeps) {
    Ex runs = nests.step ? pool.both(nests.entered, sweep.condition) : sweep.condition;
    for (Ex counter : sweep.counters())
      runs = pool.both(runs, pool.less(pool.integer(0), nests.extents[counter].toExpr(pool)));
    Ex runsOnStep = pool.project(runs, [&](Ex atom) { return nests.isPerStep(atom); });
    Ex runsAtAll = pool.project(runs, [](Ex atom) { return atom->isInvariant(); });
    Rewriter guarded(pool, [&](Ex part) {
      return guardOf(part) && nests.isPerStep(part)
                 ? narrowGuard(pool, part, part->isInvariant() ? runsAtAll : runsOnStep)
                 : part;
    });
    // A cell is known by its expression, which must not change.
    SmallVector<Ex *> values;
    for (Access &access : sweep.accesses)
      values.push_back(&access.value);
    for (Carried &carried : sweep.carried)
      values.push_back(&carried.next);
    walk(map_to_vector(values, [](Ex *value) { return *value; }), [&](Ex part) {
      if (part->kind == Expr::Read)
        guarded.replace(part, part);
      return part->kind != Expr::Read;
    });
    for (Ex *value : values)
      *value = guarded(*value);
  }
}

bool checkVectorLibrary(Nests &nests, const TargetLibraryInfoImpl &library) {
  SmallVector<Ex> all;
  for (Sweep &sweep : nests.sweeps)
    for (Ex *expr : sweep.expressions())
      all.push_back(*expr);
  Ex call = findPart(all, [&](Ex part) {
    if (part->kind != Expr::Call || nests.isPerStep(part) || !reachesLibrary(part))
      return false;
    StringRef name = part->value->getName();
    return !isSimplePower(part) && !name.starts_with("sqrt") &&
           library.isFunctionVectorizable(name);
  });
  if (!call)
    return true;
  StringRef name = call->value->getName();
  name.consume_front("llvm.");
  return nests.refuse(Refusal::VectorLibrary, call->where, "'" + name.split('.').first + "'");
}

} // namespace tessera::lift
