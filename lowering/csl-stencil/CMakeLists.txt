tessera_tablegen(CslStencil.td
  CslStencilDialect.h.inc "-gen-dialect-decls -dialect=csl_stencil"
  CslStencilDialect.cpp.inc "-gen-dialect-defs -dialect=csl_stencil"
  CslStencilEnums.h.inc -gen-enum-decls
  CslStencilEnums.cpp.inc -gen-enum-defs
  CslStencilTypes.h.inc "-gen-typedef-decls -typedefs-dialect=csl_stencil"
  CslStencilTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=csl_stencil"
  CslStencilOps.h.inc -gen-op-decls
  CslStencilOps.cpp.inc -gen-op-defs
)
tessera_add_library(TesseraCslStencil PCH Mlir SOURCES
  Communication.cpp
  ConvertStencil.cpp
  ConvertSweep.cpp
  CslStencil.cpp
  DescribeKernel.cpp
  Estimate.cpp
  ExpandPairs.cpp
  Formula.cpp
  Geometry.cpp
  Int.cpp
  InvertDivisors.cpp
  LinearForm.cpp
  Lists.cpp
  PairArithmetic.cpp
  Plan.cpp
  Prepare.cpp
  Reductions.cpp
  ScalarCode.cpp
  ScalarLoops.cpp
  ShareBuffers.cpp
  ShareNeighbors.cpp
  SharedPairs.cpp
  SimplifyPoints.cpp
  StreamColumns.cpp
  StripMine.cpp
  Vectorize.cpp
  ZeroProducts.cpp
)
