tessera_add_library(TesseraTwins FRONTEND PCH Llvm SOURCES
  Calls.cpp
  Choice.cpp
  Library.cpp
  Loops.cpp
  Support.cpp
  Touches.cpp
  Twins.cpp
)
