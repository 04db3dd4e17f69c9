// The part of the stencil dialect that comes from xDSL. Xdsl.td says what each op means.
#pragma once

#include "lowering/stencil/Stencil.h"

namespace tessera::stencil {

/// The element type of a field, temp or result.
mlir::Type cellTypeOf(mlir::Type grid);
unsigned rankOf(mlir::Type grid);

} // namespace tessera::stencil

#define GET_ATTRDEF_CLASSES
#include "lowering/stencil/XdslAttrs.h.inc"

#define GET_OP_CLASSES
#include "lowering/stencil/XdslOps.h.inc"
