tessera_add_library(TesseraPluginAst FRONTEND PCH Clang SOURCES
  Diagnostics.cpp
  Options.cpp
)
tessera_add_library(TesseraPluginPass FRONTEND PCH Llvm SOURCES
  OutFolder.cpp
)
