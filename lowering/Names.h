// Identifiers for CSL, made from any text.
#pragma once

#include "llvm/ADT/StringSet.h"

#include <string>

namespace tessera {

class NameTable {
public:
  /// An identifier close to `wanted` that is no word of CSL and was not handed out before.
  std::string claim(llvm::StringRef wanted);
  void release(llvm::StringRef name) { taken.erase(name); }

private:
  llvm::StringSet<> taken;
};

/// A table for what a program exports. It starts with the buffers that every launcher knows.
inline NameTable symbolTable() {
  NameTable symbols;
  for (llvm::StringRef fixed : {"arguments", "results", "cycles"})
    symbols.claim(fixed);
  return symbols;
}

} // namespace tessera
