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

/// The same for the member, such as `plate.next`, that some offsets lead to from that value. Each
/// but the first is from a pointer that is loaded where the one before it leads. If the last is not
/// `isExact`, it only says that an array starts there or later.
std::string userNameOf(const llvm::Value &value, llvm::SmallVector<int64_t> offsets, bool isExact);

} // namespace tessera
