// Finds the marked code in a module, and replaces what it can with kernels.
#pragma once

#include "frontend/marks/Names.h"

namespace tessera {

struct Compilation;

void liftStencils(Compilation &compilation, llvm::Module &module,
                  const llvm::MapVector<llvm::Function *, Marks> &marks);

} // namespace tessera
