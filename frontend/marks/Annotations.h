// The texts with which marks and names pass from the AST to LLVM IR, as `annotate` attributes.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tessera::annotation {

/// On a function that is marked as a whole.
constexpr llvm::StringLiteral function = "tessera.stencil";
/// On a function with a marked loop, followed by "FIRST:LAST;". The loop starts on line LAST, and
/// any OpenMP directives before it on line FIRST.
constexpr llvm::StringLiteral loop = "tessera.loop:";
/// On each function of the user's own, under the `auto` option.
constexpr llvm::StringLiteral candidate = "tessera.auto";
/// On a function that touches no grid, and on that function in LLVM IR.
constexpr llvm::StringLiteral noGrid = "tessera.no-grid";
/// On a local variable, followed by its name and its members. On a function it is for a global that
/// the function uses, or for `this` if there is no name.
constexpr llvm::StringLiteral name = "tessera.name:";

} // namespace tessera::annotation
