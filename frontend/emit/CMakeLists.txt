tessera_add_library(TesseraEmitEntry FRONTEND PCH Llvm SOURCES
  Entry.cpp
  Evaluator.cpp
  Ranges.cpp
  Replay.cpp
)
tessera_add_library(TesseraEmitKernel FRONTEND PCH Mlir SOURCES
  Arithmetic.cpp
  KernelBuilder.cpp
)
