// Takes a plan through the stencil dialect and a back end, into the user's function.
#pragma once

#include "frontend/emit/Entry.h"
#include "frontend/plugin/Compilation.h"
#include "frontend/plugin/OutFolder.h"

namespace mlir {
class Location;
class MLIRContext;
} // namespace mlir

namespace tessera::lift {

class KernelCompiler {
public:
  KernelCompiler(Compilation &compilation, llvm::Module &module);
  ~KernelCompiler();

  enum class Outcome : uint8_t {
    Taken,
    Refused, // see the plan's verdict
    Failed,  // the back end has said why
  };
  /// `spec` has the name and what is known of the region.
  Outcome compile(const Region &region, Plan &plan, EntrySpec spec);
  /// Whether the sweeps of some kernel so far may go to a queue.
  bool hasKernelsThatWait() const { return hasWaiters; }
  /// Call it after the last kernel.
  void finish();

private:
  Compilation &compilation;
  llvm::Module &module;
  /// Made for the first kernel, since files without any should not pay for it.
  std::unique_ptr<mlir::MLIRContext> context;
  bool needsRuntime = false, hasWaiters = false;
  OutFolder folders;
};

/// "a time loop of 2 sweeps over 2-D grids 'u' and 'v'"
std::string describe(const Plan &plan);

/// Where in the source an op of a kernel comes from; or null.
Place placeOf(mlir::Location location);

} // namespace tessera::lift
