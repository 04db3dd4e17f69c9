tessera_tablegen(Mem.td
  MemDialect.h.inc -gen-dialect-decls
  MemDialect.cpp.inc -gen-dialect-defs
  MemTypes.h.inc -gen-typedef-decls
  MemTypes.cpp.inc -gen-typedef-defs
  MemOps.h.inc -gen-op-decls
  MemOps.cpp.inc -gen-op-defs
)
tessera_add_library(TesseraMem PCH Mlir SOURCES Mem.cpp)
