// Turns the attributes about facts into the contracts of ops.
#pragma once

#include "frontend/rules/Annotations.h"

namespace tessera::rules {

/// One `tessera_guarantees`, `tessera_assumes`, `tessera_preserves` or `tessera_unchanged`.
struct Claim {
  llvm::StringRef attribute;
  clang::FunctionDecl *function;
  llvm::SmallVector<Quoted> strings;
};

void addContracts(clang::Sema &sema, llvm::ArrayRef<Claim> claims, std::vector<Mark> &marks);

} // namespace tessera::rules
