// The members of a variable by their places, so that messages can say `plate.next`.
#pragma once

#include "clang/AST/Type.h"

namespace tessera {

/// One `;OFFSETS:BYTES:NAME` for each member. The offsets lead from the variable to it, and each
/// `*` among them follows a pointer. A grid class's only array has no name besides the variable's.
std::string describeMembers(clang::QualType type, const clang::ASTContext &context);

} // namespace tessera
