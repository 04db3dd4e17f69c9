tessera_tablegen(Csl.td
  CslDialect.h.inc "-gen-dialect-decls -dialect=csl"
  CslDialect.cpp.inc "-gen-dialect-defs -dialect=csl"
  CslTypes.h.inc "-gen-typedef-decls -typedefs-dialect=csl"
  CslTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=csl"
  CslOps.h.inc -gen-op-decls
  CslOps.cpp.inc -gen-op-defs
)
tessera_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name Csl")

# The files that every kernel's folder gets, as pairs of string literals.
set(library clock.csl comms.csl halos.csl links.csl maths.csl recipes.py routes.csl run.py
    sums.csl)
list(TRANSFORM library PREPEND library/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library})
set(entries "")
foreach(path ${library} ../runtime/wafer/appliance.py ../runtime/wafer/device.py
             ../runtime/wafer/mapping.txt)
  file(READ ${path} text)
  cmake_path(GET path FILENAME name)
  string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/backend-csl/Library.inc
     CONTENT "@entries@" @ONLY)

tessera_add_library(TesseraBackendCsl PCH Mlir SOURCES
  Csl.cpp
  Expressions.cpp
  Files.cpp
  FloatTests.cpp
  Folder.cpp
  Functions.cpp
  Loops.cpp
  LowerCslStencil.cpp
  LowerCslWrapper.cpp
  Pipeline.cpp
  Printer.cpp
)
