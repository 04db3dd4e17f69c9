tessera_add_library(TesseraLift FRONTEND PCH Llvm SOURCES
  Candidates.cpp
  Lift.cpp
  SideExits.cpp
)
tessera_add_library(TesseraLiftKernel FRONTEND PCH Mlir SOURCES
  KernelCompiler.cpp
  WaferCall.cpp
)
