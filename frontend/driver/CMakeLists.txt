tessera_add_library(TesseraDriverAst FRONTEND PCH Clang SOURCES PluginAction.cpp)
tessera_add_library(TesseraDriverPass FRONTEND PCH Llvm SOURCES Pipeline.cpp)
