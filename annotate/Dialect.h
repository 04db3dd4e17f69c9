// The `tessera` dialect, and a library as one of its attributes.
#pragma once

#include "annotate/Library.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "annotate/TesseraDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "annotate/TesseraTypes.h.inc"
#define GET_OP_CLASSES
#include "annotate/TesseraOps.h.inc"

namespace tessera::annotate {

/// Stores the library as the module's `tessera.library`: a dictionary with the names of the
/// members in Library.h, which leaves out those that have their default value.
void setLibrary(mlir::ModuleOp module, Library library);
mlir::FailureOr<Library> getLibrary(mlir::ModuleOp module);

} // namespace tessera::annotate
