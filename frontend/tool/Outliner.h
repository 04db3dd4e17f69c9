// Reads a file's outline from its IR, as frontend/twins would see that.
#pragma once

#include "frontend/tool/Outline.h"
#include "frontend/twins/Twins.h"

#include "llvm/IR/DebugLoc.h"
#include "llvm/IR/ValueHandle.h"

namespace tessera::lift {
struct Region;
}

namespace tessera::tool {

class Outliner {
public:
  /// Gives a place's own file, not that of its caller; or nothing for a system header.
  using FileFinder = llvm::function_ref<std::string(const llvm::DILocation *)>;

  /// Call it just before the kernel's entry is emitted.
  void addKernel(const lift::Region &region, const Finding &finding);
  /// Call it after the last kernel. It leaves the module unfit to run.
  Outline read(llvm::Module &module, twins::Request request, FileFinder findFile);

private:
  struct Kernel {
    Call call;
    bool hasTimeLoop;
    llvm::DebugLoc where;
    /// The branch to its entry, the blocks where it hands back, and the variables that it may set.
    llvm::WeakVH branch;
    unsigned successor;
    std::vector<llvm::WeakVH> exits, variables;
  };

  static void replaceByCall(const Kernel &kernel, llvm::StringRef symbol);

  std::vector<Kernel> kernels;
};

} // namespace tessera::tool
