// Expressions and plans as text, for `dump=plan` and for tests.
#pragma once

#include "frontend/analysis/Polynomial.h"

namespace tessera::lift {

struct Plan;

/// As in C, with the user's names. Counters are `iN`, and parts that are too deep `#N`.
std::string textOf(Ex expr);
std::string textOf(const Polynomial &value);

void print(llvm::raw_ostream &out, const Plan &plan);

} // namespace tessera::lift
