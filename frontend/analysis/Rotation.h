// Values that repeat every few steps: swapped pointers, rotated indices and `t % 2`.
//
// A period is first guessed. Whatever is not plainly so is then checked on entry.
#pragma once

#include "frontend/analysis/TimeLoop.h"

namespace tessera::lift {

class Rotation {
public:
  explicit Rotation(Steps &timeLoop) : timeLoop(timeLoop), pool(timeLoop.pool) {}

  /// A number of steps after which a per-step value seems to repeat, if there is one.
  std::optional<unsigned> periodOf(Ex expr);
  /// Its values on the steps of one period. Adds the checks that it really repeats.
  std::optional<std::vector<Ex>> valuesOf(Ex expr);
  /// What those values are if the loop starts from zeros. Equal keys suggest equal values.
  std::vector<Polynomial> keysOf(Ex expr, unsigned period);
  /// The value on the first step, with a check that it stays so; null if it plainly does not.
  Ex steadyValueOf(Ex expr);
  /// Adds a check that two values known on entry are equal.
  void requireEqual(Ex a, Ex b);

private:
  Ex valueOnStep(Ex expr, unsigned step);
  Ex trialValue(Ex expr, unsigned step);
  /// The variables that a value depends on, directly or through earlier steps.
  llvm::SmallSetVector<Ex, 8> sourcesOf(Ex expr);
  std::optional<unsigned> periodOfVariable(const Carried &carried);
  bool isSame(Ex a, Ex b);

  Steps &timeLoop;
  ExprPool &pool;
  /// The time loop's variables at the start of each step.
  std::deque<Rewriter> steps;
  llvm::DenseSet<Ex> trialZeros;
};

} // namespace tessera::lift
