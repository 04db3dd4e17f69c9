cmake_minimum_required(VERSION 3.20)
project(Plate CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(OpenMP REQUIRED)
add_executable(plate main.cpp solver.cpp edges.cpp)
target_compile_options(plate PRIVATE -O3 -march=native)
target_link_libraries(plate PRIVATE OpenMP::OpenMP_CXX)
