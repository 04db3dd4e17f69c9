tessera_tablegen(CslWrapper.td
  CslWrapperDialect.h.inc "-gen-dialect-decls -dialect=csl_wrapper"
  CslWrapperDialect.cpp.inc "-gen-dialect-defs -dialect=csl_wrapper"
  CslWrapperAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=csl_wrapper"
  CslWrapperAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=csl_wrapper"
  CslWrapperTypes.h.inc "-gen-typedef-decls -typedefs-dialect=csl_wrapper"
  CslWrapperTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=csl_wrapper"
  CslWrapperOps.h.inc -gen-op-decls
  CslWrapperOps.cpp.inc -gen-op-defs
)
tessera_add_library(TesseraCslWrapper PCH Mlir SOURCES
  CslWrapper.cpp
  HoistBuffers.cpp
  WrapFunction.cpp
)
