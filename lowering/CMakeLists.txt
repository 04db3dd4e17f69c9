add_subdirectory(stencil)
add_subdirectory(csl-stencil)
add_subdirectory(csl-wrapper)

tessera_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name Lowering")
tessera_add_library(TesseraLowering PCH Mlir SOURCES Names.cpp)
