tessera_add_library(TesseraRefusals FRONTEND PCH Llvm SOURCES Refusal.cpp)
