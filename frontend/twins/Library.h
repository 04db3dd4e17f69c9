// The functions of the C and C++ libraries and of OpenMP that need no flush.
#pragma once

#include "frontend/twins/Support.h"

namespace tessera::twins {

/// Whether a function that this file does not define belongs to one of those, or to MPI, and so has
/// no twin.
bool isInLibrary(const llvm::Function &function);

llvm::SmallVector<llvm::StringRef> harmlessNames();

bool isHarmless(const llvm::CallBase &call, const Request &request);

/// Touches what a harmless call uses.
void touchArguments(llvm::CallBase &call, const Scope &scope, Support &support);

} // namespace tessera::twins
