# Our SDK libraries are CSL text, compiled into the simulator so that it needs no files.
set(library_root ${PROJECT_SOURCE_DIR}/runtime/sdk/libraries)
file(GLOB_RECURSE library_files CONFIGURE_DEPENDS ${library_root}/*.csl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/Libraries.cpp)
add_custom_command(
  OUTPUT ${embedded} DEPENDS ${library_files} EmbedLibraries.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${library_root} -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedLibraries.cmake)

find_package(Threads REQUIRED)
add_library(TesseraSim STATIC
  Architecture.cpp Arithmetic.cpp Diagnostics.cpp Program.cpp Simulator.cpp ${embedded}
  csl/Builtins.cpp csl/Calls.cpp csl/Compile.cpp csl/Conversions.cpp csl/DsdBuiltins.cpp
  csl/Emission.cpp csl/Expressions.cpp csl/LayoutBuiltins.cpp csl/Lexer.cpp csl/LibraryBuiltins.cpp
  csl/Modules.cpp csl/OperationBuiltins.cpp csl/Operators.cpp csl/Parser.cpp csl/Places.cpp
  csl/ProgramBuilder.cpp csl/Session.cpp csl/Statements.cpp csl/TaskBuiltins.cpp csl/Types.cpp
  csl/Value.cpp
  machine/Hazards.cpp machine/Host.cpp machine/Interpreter.cpp machine/Intrinsics.cpp
  machine/Microthreads.cpp machine/Operations.cpp machine/Reports.cpp machine/Router.cpp
  machine/Scheduler.cpp machine/Tasks.cpp machine/Wiring.cpp)
# Only a multiply-add is fused, as on the wafer.
target_compile_options(TesseraSim PRIVATE -O2 -ffp-contract=off -fno-math-errno)
target_link_libraries(TesseraSim PUBLIC Threads::Threads)
