// Which LLVM instructions and calls are plain arithmetic, and their expressions.
#pragma once

#include "frontend/analysis/Expr.h"

namespace tessera::lift {

bool isSupported(llvm::Type *type);
/// A call whose result depends only on its arguments, which are numbers, and that cannot fail.
bool isArithmetic(const llvm::CallBase &call);
/// A hint to the optimiser or the debugger.
bool hasNoEffect(const llvm::CallBase &call);
bool managesMemory(const llvm::CallBase &call);

/// Null if the instruction is not arithmetic on supported types.
Ex translateOperation(ExprPool &pool, llvm::Instruction &instruction,
                      llvm::function_ref<Ex(llvm::Value *)> valueOf);

// For messages.
std::string describeOperation(llvm::Instruction &instruction);
std::string describeCallee(const llvm::CallBase &call);
/// What the user can do about an opaque call.
llvm::StringRef wayAround(const llvm::CallBase &call);

} // namespace tessera::lift
