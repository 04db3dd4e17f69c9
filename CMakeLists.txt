cmake_minimum_required(VERSION 3.25)
project(Tessera VERSION 0.1.0 LANGUAGES C CXX)

option(TESSERA_BUILD_TESTS "Build Tessera's tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Tessera.cmake)

add_subdirectory(runtime)
add_subdirectory(lowering)
add_subdirectory(annotate)
add_subdirectory(backend-csl)
add_subdirectory(backend-llvm)
add_subdirectory(frontend)

if(TESSERA_BUILD_TESTS)
  add_subdirectory(test)
endif()
