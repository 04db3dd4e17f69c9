// Embeds a wafer kernel's files in the program, and calls the runtime on them.
#pragma once

#include "backend-csl/WaferBackend.h"
#include "frontend/emit/Entry.h"
#include "lowering/stencil/Repeat.h"

namespace tessera::lift {

/// A kernel inside a time loop, with which a run of its calls is one launch.
struct RepeatedForm {
  std::vector<File> files;
  stencil::Swap swap;
  int64_t fieldCount;
};

/// Leaves the kernel as it is. Nothing if it has no such form that the wafer takes.
std::optional<RepeatedForm> compileRepeated(mlir::ModuleOp kernel, wafer::WaferOptions options);

/// Sets `spec.call`.
void callOnWafer(llvm::Module &module, EntrySpec &spec, llvm::ArrayRef<File> files,
                 const std::optional<RepeatedForm> &repeated);

} // namespace tessera::lift
