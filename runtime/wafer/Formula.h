// Evaluates the formulas of kernel.json and mapping.txt for one call of a kernel.
#pragma once

#include "runtime/KernelAbi.h"
#include "runtime/wafer/Kernel.h"

#include "llvm/ADT/StringMap.h"

#include <array>

namespace tessera::runtime {

/// The least and the greatest subscript of an item's cells along x, and along y.
using Extent = std::array<std::pair<int64_t, int64_t>, 2>;

struct Call {
  /// Arithmetic saturates, so that a size too large to hold stays too large.
  int64_t operator()(llvm::StringRef formula) const;
  /// The text of a rule, with the value of each formula in braces.
  std::string expand(llvm::StringRef rule) const;

  const Kernel &kernel;
  const abi::Field *fields;
  /// An integer's value, or the bits that a float has on the wafer.
  std::vector<int64_t> scalars;
  llvm::StringMap<int64_t> variables;
  /// A name or function that was used and has no meaning, so that no value can be trusted.
  mutable std::string unknown;
  /// For each item of each list.
  std::vector<std::vector<Extent>> items;
  /// Where `cell` last found memory.
  mutable std::uintptr_t knownPage = -1;
};

} // namespace tessera::runtime
