// The csl_stencil dialect. CslStencil.td says what each op means.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "lowering/csl-stencil/CslStencilDialect.h.inc"
#include "lowering/csl-stencil/CslStencilEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/csl-stencil/CslStencilTypes.h.inc"

#define GET_OP_CLASSES
#include "lowering/csl-stencil/CslStencilOps.h.inc"

namespace tessera::csl_stencil {

/// On a function, and later on its wrapper: the contents of kernel.json.
constexpr llvm::StringLiteral launchAttrName = "csl_stencil.launch";
/// On an argument: the name under which it is exported.
constexpr llvm::StringLiteral symbolAttrName = "csl_stencil.symbol";
/// On an argument: the kernel never writes it.
constexpr llvm::StringLiteral readOnlyAttrName = "csl_stencil.read_only";
/// On float arithmetic whose rounding errors are accounted for, so that it must stay as it is.
constexpr llvm::StringLiteral verbatimAttrName = "csl_stencil.verbatim";
/// On an `apply` that is to stay one scalar loop.
constexpr llvm::StringLiteral scalarAttrName = "csl_stencil.scalar";
/// On a scalar of a kernel: how it follows from the user's variables, as lines for recipes.py.
constexpr llvm::StringLiteral recipeAttrName = "csl_stencil.recipe";
/// The `place` that is true where a PE holds no cell that the main sweep updates.
constexpr llvm::StringLiteral borderName = "isBorderRegionPE";

/// The axes x and y lie across the fabric, and z within each PE.
constexpr unsigned axisCount = 3, fabricAxes = 2, depthAxis = 2;

inline llvm::StringRef axisName(unsigned axis) { return stringifyAxis(static_cast<Axis>(axis)); }
inline Way wayAlong(unsigned axis, bool forwards) { return static_cast<Way>(2 * axis + !forwards); }

inline WindowOp windowOf(mlir::Value window) { return window.getDefiningOp<WindowOp>(); }

/// Whether a condition is a comparison that the launcher settles, and so picks one of two schedules
/// for all PEs. CSL compiles only that one.
bool isScheduleChoice(mlir::Value condition);

/// Whether the op is float arithmetic of one of these kinds, and may be regrouped.
template <class... Ops>
bool isLoose(mlir::Operation *op) {
  return llvm::isa_and_present<Ops...>(op) && !op->hasAttr(verbatimAttrName);
}

/// Whether the op is arithmetic on `f32` that CSL can do on whole windows.
bool hasVectorForm(mlir::Operation *op);
/// Whether it can do so only after a test, and needs a scalar loop in reserve.
bool hasGuardedVectorForm(mlir::Operation *op);
/// The buffer of a window, or the value itself.
mlir::Value bufferOf(mlir::Value operand);
/// Whether rows of `count` words, each `pitch` from the next, are seen to touch at `outerPitch`.
bool leavesNoGap(mlir::Value outerPitch, mlir::Value pitch, mlir::Value count);
/// Whether the op, or one inside it, takes the buffer or a window of it.
bool touches(mlir::Operation *op, mlir::Value buffer);
/// The applies of a function that may become vector operations.
llvm::SmallVector<ApplyOp> appliesOverWindows(mlir::Operation *function);
/// Erases the ops of a block that have no use and no effect.
void eraseDeadOps(mlir::Block &block);

/// Moves an op, and the ops that compute its operands, before `point`, unless they come before it.
void moveWithOperands(mlir::Operation *op, mlir::Operation *point);

/// Moves each pure scalar op out of as many regions as it can leave, then merges equal ops and
/// erases dead ones. Builders rely on this, and recompute a size wherever they need it.
void simplify(mlir::Operation *function);

} // namespace tessera::csl_stencil
