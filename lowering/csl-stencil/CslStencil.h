// The csl_stencil dialect. CslStencil.td says what each op means.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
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
/// The `place` that is true where a PE holds no cell that the main sweep updates.
constexpr llvm::StringLiteral borderName = "isBorderRegionPE";

/// The axes x and y lie across the fabric, and z within each PE.
constexpr unsigned axisCount = 3, fabricAxes = 2, depthAxis = 2;

inline llvm::StringRef axisName(unsigned axis) { return stringifyAxis(static_cast<Axis>(axis)); }
inline Way wayAlong(unsigned axis, bool forwards) { return static_cast<Way>(2 * axis + !forwards); }

inline WindowOp windowOf(mlir::Value window) { return window.getDefiningOp<WindowOp>(); }

/// Whether a condition picks between the schedules that the launcher may choose.
bool isScheduleChoice(mlir::Value condition);

/// Moves an op, and the ops that compute its operands, before `point`, unless they come before it.
void moveWithOperands(mlir::Operation *op, mlir::Operation *point);

/// Moves each pure scalar op out of as many regions as it can leave, then merges equal ops and
/// erases dead ones. Builders rely on this, and recompute a size wherever they need it.
void simplify(mlir::Operation *function);

} // namespace tessera::csl_stencil
