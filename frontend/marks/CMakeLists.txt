tessera_add_library(TesseraMarksAst FRONTEND PCH Clang SOURCES MarkConsumer.cpp Members.cpp)
tessera_add_library(TesseraMarks FRONTEND PCH Llvm SOURCES Names.cpp)
