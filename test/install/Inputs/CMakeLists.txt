cmake_minimum_required(VERSION 3.20)
project(Consumer C)

if(TESSERA_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Tessera GIT_REPOSITORY ${TESSERA_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Tessera)
else()
  find_package(Tessera 0.1 REQUIRED)
endif()

add_executable(host shift.c)
tessera_enable(host)
target_link_libraries(host m)

# The runtime must reach a program through a static library.
add_library(kernels STATIC shift.c)
target_compile_definitions(kernels PRIVATE main=run)
tessera_enable(kernels TARGET wse3 VERIFY)
file(CONFIGURE OUTPUT main.c CONTENT "int run(void); int main(void) { run(); }")
add_executable(wafer ${PROJECT_BINARY_DIR}/main.c)
target_link_libraries(wafer PRIVATE kernels)
