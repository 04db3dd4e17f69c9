tessera_tablegen(StencilTypes.td
  StencilDialect.h.inc "-gen-dialect-decls -dialect=stencil"
  StencilDialect.cpp.inc "-gen-dialect-defs -dialect=stencil"
  StencilTypes.h.inc "-gen-typedef-decls -typedefs-dialect=stencil"
  StencilTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=stencil"
)
tessera_tablegen(StencilOps.td
  StencilOps.h.inc -gen-op-decls
  StencilOps.cpp.inc -gen-op-defs
)
tessera_tablegen(Xdsl.td
  XdslAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=stencil"
  XdslAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=stencil"
  XdslOps.h.inc -gen-op-decls
  XdslOps.cpp.inc -gen-op-defs
)
tessera_add_library(TesseraStencil PCH Mlir SOURCES
  Analysis.cpp
  ConvertApply.cpp
  Repeat.cpp
  StencilDialect.cpp
  StencilOps.cpp
  Xdsl.cpp
)
