tessera_add_library(TesseraAnalysis FRONTEND PCH Llvm SOURCES
  Accesses.cpp
  Coordinates.cpp
  Counting.cpp
  Dependences.cpp
  Expr.cpp
  Fields.cpp
  Guards.cpp
  Operations.cpp
  Plan.cpp
  Polynomial.cpp
  Print.cpp
  Refusal.cpp
  Reshape.cpp
  Rotation.cpp
  Sweeps.cpp
  TimeLoop.cpp
  Trace.cpp
)
# libstdc++ 12 warns about its own std::stable_sort.
set_source_files_properties(Coordinates.cpp Fields.cpp PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)
