// Evaluates the formulas of kernel.json for one call of a kernel.
#pragma once

#include "runtime/KernelAbi.h"
#include "runtime/wafer/Kernel.h"

#include "llvm/ADT/StringMap.h"

namespace tessera::runtime {

struct Call {
  /// Arithmetic saturates, so that a size too large to hold stays too large.
  int64_t operator()(llvm::StringRef formula) const;

  const Kernel &kernel;
  const abi::Field *fields;
  /// An integer's value, or the bits that a float has on the wafer.
  std::vector<int64_t> scalars;
  llvm::StringMap<int64_t> variables;
};

} // namespace tessera::runtime
