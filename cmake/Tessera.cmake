# Finds LLVM 22, and defines the functions with which each folder declares its targets.

find_program(TESSERA_LLVM_CONFIG NAMES llvm-config-22 REQUIRED)
execute_process(COMMAND ${TESSERA_LLVM_CONFIG} --prefix OUTPUT_VARIABLE TESSERA_LLVM_PREFIX
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS ${TESSERA_LLVM_PREFIX})
find_package(MLIR REQUIRED CONFIG HINTS ${TESSERA_LLVM_PREFIX})
find_package(Clang REQUIRED CONFIG HINTS ${TESSERA_LLVM_PREFIX})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_PCH_INSTANTIATE_TEMPLATES ON)
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:Clang>:-Wno-missing-designated-field-initializers>)

# The build folder is laid out like an installation.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Includes start at the top folder. Generated headers count as system headers, which silences
# warnings in code that we don't write.
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated ${LLVM_INCLUDE_DIRS})

add_custom_target(TesseraGenerated)

# One precompiled header of upstream code for each kind of library.
foreach(kind Mlir Llvm Clang)
  add_library(Tessera${kind}Pch OBJECT ${CMAKE_CURRENT_LIST_DIR}/precompiled/Empty.cpp)
  target_precompile_headers(Tessera${kind}Pch PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled/${kind}.h)
  set_target_properties(Tessera${kind}Pch PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()
set(TESSERA_COMPILER_FLAGS -fno-exceptions
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
foreach(kind Mlir Llvm Clang)
  target_compile_options(Tessera${kind}Pch PRIVATE ${TESSERA_COMPILER_FLAGS})
endforeach()

# tessera_add_library(NAME PCH Mlir|Llvm|Clang [FRONTEND] SOURCES ...)
# A part of the compiler, compiled once. The plugin and the `tessera` tool link all parts;
# tessera-opt and the unit tests link those that are not FRONTEND.
function(tessera_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FRONTEND" "PCH" "SOURCES")
  add_library(${name} OBJECT ${arg_SOURCES})
  target_compile_options(${name} PRIVATE ${TESSERA_COMPILER_FLAGS})
  target_precompile_headers(${name} REUSE_FROM Tessera${arg_PCH}Pch)
  add_dependencies(${name} TesseraGenerated)
  if(arg_FRONTEND)
    set_property(GLOBAL APPEND PROPERTY TESSERA_FRONTEND_LIBRARIES ${name})
  else()
    set_property(GLOBAL APPEND PROPERTY TESSERA_CORE_LIBRARIES ${name})
  endif()
endfunction()

# tessera_tablegen(X.td OUTPUT "FLAGS" [OUTPUT "FLAGS"]...)
# For lowering/a/X.td, the output Y.inc is included as "lowering/a/Y.inc".
function(tessera_tablegen input)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/${folder})
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    set(output ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
    add_custom_command(
      OUTPUT ${output} DEPENDS ${input} DEPFILE ${output}.d VERBATIM
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${flags} -I${PROJECT_SOURCE_DIR}
              -I${LLVM_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${input} --write-if-changed
              -o ${output} -d ${output}.d)
    list(APPEND outputs ${output})
  endwhile()
  string(MAKE_C_IDENTIFIER "generate_${folder}_${input}" target)
  add_custom_target(${target} DEPENDS ${outputs})
  add_dependencies(TesseraGenerated ${target})
endfunction()

# tessera_add_unit_test(NAME SOURCES ... [LIBRARIES ...])
# A GoogleTest program, which lit runs with the other tests.
function(tessera_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main GTest::gmock)
  # With libc++ installed, LLVM's include folder has a <cxxabi.h> that clashes with libstdc++.
  target_compile_definitions(${name} PRIVATE GTEST_HAS_CXXABI_H_=0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit
                                           SUFFIX .unit)
endfunction()
