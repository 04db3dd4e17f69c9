add_subdirectory(analysis)
add_subdirectory(driver)
add_subdirectory(emit)
add_subdirectory(include)
add_subdirectory(lift)
add_subdirectory(marks)
add_subdirectory(plugin)
add_subdirectory(prepare)
add_subdirectory(refusals)
add_subdirectory(rules)
add_subdirectory(twins)

get_property(core GLOBAL PROPERTY TESSERA_CORE_LIBRARIES)
get_property(frontend GLOBAL PROPERTY TESSERA_FRONTEND_LIBRARIES)

# `-fplugin=tessera` is a dlopen of exactly that name. Only the shared LLVM libraries may be
# linked: a second, static copy would register its command-line options twice inside Clang.
add_library(TesseraPlugin MODULE driver/Register.cpp)
target_link_libraries(TesseraPlugin PRIVATE ${frontend} ${core} clang-cpp MLIR LLVM)
target_link_options(TesseraPlugin PRIVATE LINKER:-z,defs)
target_compile_options(TesseraPlugin PRIVATE ${TESSERA_COMPILER_FLAGS})
target_precompile_headers(TesseraPlugin REUSE_FROM TesseraClangPch)
set_target_properties(TesseraPlugin PROPERTIES OUTPUT_NAME tessera PREFIX "" SUFFIX "")

add_executable(tessera-opt opt/TesseraOpt.cpp)
target_link_libraries(tessera-opt PRIVATE ${core} MLIR LLVM)
add_dependencies(tessera-opt TesseraGenerated)

add_subdirectory(tool)
