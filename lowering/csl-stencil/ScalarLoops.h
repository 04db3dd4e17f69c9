// Which ops of an `apply` become vector operations, and how the others group into scalar loops.
#pragma once

#include "lowering/csl-stencil/Int.h"

#include "llvm/ADT/SetVector.h"

namespace tessera::csl_stencil {

class ScalarLoops {
public:
  explicit ScalarLoops(ApplyOp apply);

  /// Whether the value can be computed for all points before anything is stored.
  bool isAhead(mlir::Value value) const;
  /// Gives each op its place. `vectorUses` are ops of the body that will take whole windows.
  void assign(const llvm::DenseSet<mlir::Operation *> &vectorUses);

  bool isVector(mlir::Operation *op) const { return placeOf(op).kind == Place::Vector; }
  /// Whether the value will be in a window, and not only in the registers of a loop.
  bool isInWindow(mlir::Value value) const;
  /// The values in windows that the loop for `root` reads.
  llvm::SetVector<mlir::Value> inputsOf(mlir::Value root) const;
  /// The uses of values in windows by what stays in the `apply`, other than plain reads.
  llvm::SmallVector<mlir::OpOperand *> usesByRest() const;
  bool isNeededByRest(AccessOp access) const { return rest.contains(access); }

private:
  struct Place {
    enum Kind : uint8_t {
      Remains,
      Vector,
      Loop,     // in the loop that fills the window of `root`
      Repeated, // no float, and in each loop that needs it
    };
    Kind kind = Remains;
    mlir::Operation *root = nullptr;
    bool operator==(const Place &) const = default;
  };

  Place placeOf(mlir::Operation *op) const { return places.lookup(op); }
  bool needsNoFurtherInput(mlir::Operation *op, Place loop) const;

  mutable ApplyOp apply;
  llvm::DenseSet<mlir::Value> ahead;
  llvm::DenseMap<mlir::Operation *, Place> places;
  llvm::SetVector<mlir::Operation *> rest;
};

} // namespace tessera::csl_stencil
