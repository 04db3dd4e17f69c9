tessera_add_library(TesseraRules FRONTEND PCH Clang SOURCES
  Annotations.cpp
  Describer.cpp
  Expressions.cpp
  Names.cpp
  Overloads.cpp
  Rules.cpp
  Synthesis.cpp
  Typing.cpp
)
