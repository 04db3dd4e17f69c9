tessera_tablegen(TesseraOps.td
  TesseraDialect.h.inc "-gen-dialect-decls"
  TesseraDialect.cpp.inc "-gen-dialect-defs"
  TesseraTypes.h.inc "-gen-typedef-decls -typedefs-dialect=tessera"
  TesseraTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=tessera"
  TesseraOps.h.inc "-gen-op-decls"
  TesseraOps.cpp.inc "-gen-op-defs"
)
tessera_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name Annotate")

tessera_add_library(TesseraAnnotateAnalysis PCH Llvm SOURCES
  Callees.cpp
  Catalog.cpp
  Evaluate.cpp
  Exceptions.cpp
  Flow.cpp
  Markers.cpp
  Memory.cpp
  Plan.cpp
  Program.cpp
  Reentry.cpp
  Rewrite.cpp
  Syntax.cpp
  Versions.cpp
)
tessera_add_library(TesseraAnnotateDialect PCH Mlir SOURCES
  Dialect.cpp
  Graph.cpp
  Passes.cpp
)
