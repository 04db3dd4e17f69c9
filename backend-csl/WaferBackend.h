// The wafer back end's interface: a stencil kernel in, the files of its folder out.
#pragma once

#include "backend-csl/Files.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir {
class Operation;
} // namespace mlir

namespace tessera::wafer {

struct WaferOptions {
  llvm::StringRef target = "wse3";
  /// Whether `f64` may run as `f32`.
  bool narrow = false;
  /// Asked after each stage ("csl-stencil", "csl-wrapper", "csl") whether to print the IR on
  /// stderr.
  llvm::function_ref<bool(llvm::StringRef stage)> dumps;
  /// Whether each `f64` is a pair of `f32`. It overrides `narrow`.
  bool pairs = false;
};

struct WaferKernel {
  /// layout.csl, program.csl, run.py, kernel.json and any CSL that they import.
  std::vector<File> files;
  /// What was done, for -Rpass.
  std::string summary;
};

/// Compiles the one kernel in an `mlir::ModuleOp`, which it consumes. What the wafer cannot run is
/// an MLIR error at the op's location, with the way out in a note.
std::optional<WaferKernel> compileForWafer(mlir::Operation *module, const WaferOptions &options);

} // namespace tessera::wafer
