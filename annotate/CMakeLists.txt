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
  Bind.cpp
  Callees.cpp
  Catalog.cpp
  Evaluate.cpp
  Exceptions.cpp
  Facts.cpp
  Flow.cpp
  Markers.cpp
  Match.cpp
  Memory.cpp
  Plan.cpp
  Program.cpp
  Reentry.cpp
  Reuse.cpp
  Rewrite.cpp
  Syntax.cpp
  Versions.cpp
  Wrappers.cpp
)
tessera_add_library(TesseraAnnotateDialect PCH Mlir SOURCES
  Dialect.cpp
  Graph.cpp
  Passes.cpp
)
