cmake_minimum_required(VERSION 3.25)

# A project that fetches Tessera may have only one of the two languages.
if(NOT DEFINED ENV{CC} AND NOT DEFINED ENV{CXX} OR DEFINED PROJECT_NAME)
  find_program(CMAKE_C_COMPILER clang-22)
  find_program(CMAKE_CXX_COMPILER clang++-22)
endif()
project(Tessera VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "A Clang plugin for stencil loops and library rules")

# That project's flags, such as -ffast-math or -stdlib, are for its own code.
if(NOT PROJECT_IS_TOP_LEVEL)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  set(CMAKE_CXX_FLAGS_${type} "")
  set(CMAKE_CXX_FLAGS -O2)
  foreach(kind EXE MODULE SHARED)
    set(CMAKE_${kind}_LINKER_FLAGS "")
  endforeach()
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "" COMPILE_DEFINITIONS "" LINK_OPTIONS ""
                                      INCLUDE_DIRECTORIES "")
endif()

option(TESSERA_BUILD_TESTS "Build Tessera's tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Tessera.cmake)

add_subdirectory(runtime)
add_subdirectory(lowering)
add_subdirectory(annotate)
add_subdirectory(backend-csl)
add_subdirectory(backend-llvm)
add_subdirectory(frontend)

include(cmake/Install.cmake)

if(TESSERA_BUILD_TESTS)
  add_subdirectory(test)
endif()
