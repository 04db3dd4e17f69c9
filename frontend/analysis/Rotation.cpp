#include "frontend/analysis/Rotation.h"

#include <numeric>

using namespace llvm;

namespace tessera::lift {

constexpr unsigned longestPeriod = 6;

/// The modulus of `x % constant` or of `x & mask`, if it is small.
static std::optional<unsigned> modulusOf(Ex expr) {
  bool masks = expr->is(Instruction::And);
  if (!masks && !expr->is(Instruction::SRem) && !expr->is(Instruction::URem))
    return std::nullopt;
  int64_t modulus = (*expr)[1]->constant().value_or(-1) + masks;
  if (modulus < 2 || modulus > longestPeriod || (masks && !isPowerOf2_64(modulus)))
    return std::nullopt;
  return modulus;
}

Ex Rotation::valueOnStep(Ex expr, unsigned step) {
  if (!timeLoop.step)
    return expr;
  while (steps.size() <= step) {
    Rewriter next(pool);
    next.replace(timeLoop.step, pool.integer(steps.size()));
    for (const Carried &carried : timeLoop.trace.timeLoop->carried)
      next.replace(carried.variable, steps.empty() ? carried.init : steps.back()(carried.next));
    steps.push_back(std::move(next));
  }
  return steps[step](expr);
}

Ex Rotation::trialValue(Ex expr, unsigned step) {
  // Addresses are put in one form, so that `grid[1 - (1 - c)]` is `grid[c]`.
  Rewriter trial(pool, [&](Ex part) {
    if (part->kind != Expr::Offset)
      return part;
    return pool.remake(*part, {(*part)[0], polynomialOf(pool, (*part)[1]).toExpr(pool)});
  });
  for (Ex zero : trialZeros)
    trial.replace(zero, pool.integer(0, zero->type));
  return trial(valueOnStep(expr, step));
}

bool Rotation::isSame(Ex a, Ex b) {
  return a == b || (a->type->isIntegerTy() && polynomialOf(pool, a) == polynomialOf(pool, b));
}

SmallSetVector<Ex, 8> Rotation::sourcesOf(Ex expr) {
  SmallSetVector<Ex, 8> sources(expr->variables.begin(), expr->variables.end());
  for (unsigned i = 0; i < sources.size(); ++i)
    if (const Carried *carried = timeLoop.timeVariable(sources[i]))
      sources.insert_range(carried->next->variables);
  sources.remove(timeLoop.step);
  return sources;
}

std::optional<unsigned> Rotation::periodOfVariable(const Carried &carried) {
  for (unsigned period = 1; period <= longestPeriod; ++period)
    if (isSame(valueOnStep(carried.variable, period), carried.init))
      return period;
  // An index such as `c = !c` repeats only from some first values, and zero is always one of them.
  if (carried.next->variables == ArrayRef(carried.variable) && carried.init->type->isIntegerTy() &&
      !findPart(carried.next, [](Ex part) { return part->isInvariant() && !part->constant(); }))
    trialZeros.insert(carried.init);
  for (unsigned period = 1; period <= longestPeriod; ++period)
    if (isSame(trialValue(carried.variable, longestPeriod + period),
               trialValue(carried.variable, longestPeriod)))
      return period;
  // The end of a container that is assigned on each step very likely stays where it was.
  std::function<bool(Ex)> isPointer = [&](Ex value) {
    return value->kind == Expr::Offset ||
           (value->is(Instruction::Select) && any_of(drop_begin(value->operands), isPointer));
  };
  return isPointer(carried.next) && !carried.next->uses(timeLoop.step) ? std::optional(1U)
                                                                       : std::nullopt;
}

std::optional<unsigned> Rotation::periodOf(Ex expr) {
  if (!timeLoop.isPerStep(expr))
    return std::nullopt;
  SmallVector<Ex> roots = {expr};
  for (Ex source : sourcesOf(expr))
    roots.push_back(timeLoop.timeVariable(source)->next);
  unsigned period = 1;
  bool repeats = true;
  walk(roots, [&](Ex part) {
    repeats &= part != timeLoop.step;
    std::optional<unsigned> modulus = modulusOf(part);
    if (!modulus || part->variables != ArrayRef(timeLoop.step))
      return !part->isInvariant();
    // An unsigned step number may wrap, which `valuesOf` rules out by a check.
    std::vector<RangeNeed> wraps;
    Polynomial dividend = polynomialOf(pool, (*part)[0], &wraps);
    int64_t slope = dividend.coefficientOf(timeLoop.step).constant().value_or(0);
    Polynomial start = dividend - Polynomial::symbol(timeLoop.step) * slope;
    if (slope == 0 || !all_of(start.symbols(), [](Ex symbol) { return symbol->isInvariant(); }))
      return true;
    for (Ex symbol : start.symbols())
      trialZeros.insert(symbol->is(Instruction::SExt) ? (*symbol)[0] : symbol);
    period = std::lcm(period, *modulus);
    return false;
  });
  for (Ex source : sourcesOf(expr)) {
    std::optional<unsigned> own =
        repeats ? periodOfVariable(*timeLoop.timeVariable(source)) : std::nullopt;
    repeats = own.has_value();
    period = std::lcm(period, own.value_or(1));
  }
  return repeats && period <= longestPeriod ? std::optional(period) : std::nullopt;
}

void Rotation::requireEqual(Ex a, Ex b) {
  if (isSame(a, b))
    return;
  auto bitsOf = [&](Ex value) {
    unsigned bits = value->type->getPrimitiveSizeInBits();
    return pool.cast(Instruction::BitCast, value,
                     IntegerType::get(value->type->getContext(), bits));
  };
  timeLoop.checks.push_back(
      {pool.both(timeLoop.entered, pool.negate(pool.equal(bitsOf(a), bitsOf(b)))),
       {},
       timeLoop.trace.timeLoop->where,
       "the grids that take turns differ in size or do not repeat"});
}

std::optional<std::vector<Ex>> Rotation::valuesOf(Ex expr) {
  std::optional<unsigned> period = periodOf(expr);
  if (!period)
    return std::nullopt;
  SmallVector<Ex> roots = {expr};
  for (Ex source : sourcesOf(expr)) {
    requireEqual(valueOnStep(source, *period), timeLoop.timeVariable(source)->init);
    roots.push_back(timeLoop.timeVariable(source)->next);
  }
  // A remainder repeats only while its dividend stays on one side of zero.
  walk(roots, [&](Ex part) {
    if (!modulusOf(part) || part->variables != ArrayRef(timeLoop.step))
      return !part->isInvariant();
    std::vector<RangeNeed> needs;
    Polynomial dividend = polynomialOf(pool, (*part)[0], &needs);
    if (!part->is(Instruction::And))
      needs.push_back({dividend, 0, INT64_MAX});
    for (const RangeNeed &need : needs)
      timeLoop.checks.push_back(
          {need.violated(pool), {timeLoop.step}, part->where, "the step number is negative"});
    return !part->isInvariant();
  });
  std::vector<Ex> values;
  for (unsigned step = 0; step < *period; ++step)
    values.push_back(valueOnStep(expr, step));
  return values;
}

std::vector<Polynomial> Rotation::keysOf(Ex expr, unsigned period) {
  std::vector<Polynomial> keys;
  for (unsigned step = 0; step < period; ++step)
    keys.push_back(polynomialOf(pool, trialValue(expr, period + step)));
  return keys;
}

Ex Rotation::steadyValueOf(Ex expr) {
  if (expr->isInvariant())
    return expr;
  if (expr->is(Instruction::SExt)) {
    Ex narrow = steadyValueOf((*expr)[0]);
    return narrow ? pool.remake(*expr, narrow) : nullptr;
  }
  if (Ex known = timeLoop.steady.lookup(expr))
    return known;
  std::optional<std::vector<Ex>> values = valuesOf(expr);
  if (!values || any_of(*values, [&](Ex value) {
        return polynomialOf(pool, pool.subtract(value, values->front())).constant().value_or(0) !=
               0;
      }))
    return nullptr;
  // The oldest stands for all, so that sizes which swap with each other become one.
  Ex oldest = *min_element(*values, OlderFirst());
  for (Ex value : *values)
    requireEqual(value, oldest);
  return timeLoop.steady[expr] = oldest;
}

} // namespace tessera::lift
