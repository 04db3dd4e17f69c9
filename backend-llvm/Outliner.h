// Moves the code of a time loop into functions that the runtime calls.
#pragma once

#include "backend-llvm/Dependences.h"
#include "backend-llvm/Emitter.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace tessera::host {

/// Each function takes a `Call`, from which it rebuilds the values that it needs. The outliner
/// numbers those values, and the caller puts them where the `Call` will point.
class Outliner {
public:
  Outliner(const Phase &phase, mlir::SymbolTable &symbols, mlir::func::FuncOp kernel);

  /// `Sweep::run`. `adapt` gets the copy of the sweep, which runs over the call's box.
  mlir::func::FuncOp outlineRun(stencil::SweepOp sweep, llvm::StringRef name,
                                llvm::function_ref<void(stencil::SweepOp)> adapt);
  mlir::func::FuncOp outlineLocate(stencil::SweepOp list, llvm::ArrayRef<AccessGroup> groups);
  mlir::func::FuncOp outlineStart(stencil::SweepOp sweep);
  mlir::func::FuncOp outlineMerge(stencil::SweepOp sweep);
  mlir::func::FuncOp outlineAdvance();
  mlir::func::FuncOp outlineTest(mlir::Value condition, llvm::StringRef name);

  size_t roleOf(mlir::Value field) const;
  /// The offset of a carried scalar, or a sweep's result, in `Call::state`.
  size_t stateOffset(mlir::Value value) const;

  llvm::SetVector<mlir::Value> roles, state, invariants;

private:
  class Function;

  const Phase &phase;
  mlir::SymbolTable &symbols;
  mlir::func::FuncOp kernel;
  llvm::SmallVector<mlir::func::FuncOp> runs;
};

} // namespace tessera::host
