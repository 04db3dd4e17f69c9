// How a kernel's scalars follow from the user's own variables, for a launcher that lacks the host
// code which computes them.
#pragma once

#include "frontend/analysis/Plan.h"

namespace tessera::lift {

/// Lines of "OPERATION TYPE OPERANDS", the last of which gives the value. An operand is the number
/// of an earlier line, and the operations are LLVM's, besides "variable" and "constant".
using Recipe = std::vector<std::string>;

/// One for each scalar, where null stands for the steps. It is empty if the scalar needs more than
/// arithmetic on variables.
std::vector<Recipe> recipesOf(Plan &plan, llvm::ArrayRef<Ex> scalars);

} // namespace tessera::lift
