// The two ways to run a kernel's folder.
#pragma once

#include "runtime/wafer/Images.h"
#include "runtime/wafer/Mapping.h"

#include <map>

namespace tessera::runtime {

struct Job {
  const Kernel &kernel;
  std::span<const abi::WaferFile> files;
  Fabric rectangle;
  std::map<std::string, uint64_t> params;
  /// By exported symbol. A run may empty the inputs, and fills the outputs, which come sized.
  std::map<std::string, Image> inputs, outputs;
};

llvm::Error runOnSimulator(Job &job);
/// Through `cslc` and `cs_python` on the path.
llvm::Error runThroughSdk(Job &job);

} // namespace tessera::runtime
