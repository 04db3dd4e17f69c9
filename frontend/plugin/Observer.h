// How the `tessera` tool learns what the plugin's analysis finds.
#pragma once

#include "frontend/refusals/Refusal.h"

namespace llvm {
class Function;
}
namespace mlir {
class Operation;
}

namespace tessera {
namespace lift {
struct Plan;
struct Region;
} // namespace lift

class Observer {
public:
  virtual ~Observer() = default;

  /// `module` holds the kernel in the stencil dialect. The observer may consume it.
  virtual void sawKernel(const lift::Region &region, const lift::Plan &plan,
                         mlir::Operation *module) = 0;
  /// `consequence` is empty if nothing of the loop was taken, and otherwise says what was lost.
  virtual void sawRefusal(const llvm::Function &function, lift::Place loop,
                          const lift::Refusal &refusal, llvm::StringRef consequence) = 0;
};

} // namespace tessera
