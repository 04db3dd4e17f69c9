// The marks and the user's names, as they arrive in LLVM IR.
#pragma once

#include "llvm/ADT/MapVector.h"

#include <string>

namespace llvm {
class Function;
class Module;
class Value;
} // namespace llvm

namespace tessera {

struct Marks {
  struct Loop {
    unsigned firstLine, loopLine;
  };
  bool whole = false, candidate = false;
  llvm::SmallVector<Loop, 1> loops;
};

/// Takes our annotations out of the module. Names stay, as metadata that `userNameOf` reads.
llvm::MapVector<llvm::Function *, Marks> takeMarks(llvm::Module &module);

/// The source's name for a variable, an argument or a function, without its scope; or nothing.
std::string userNameOf(const llvm::Value &value);

} // namespace tessera
