# libtessera-rt.so. It takes LLVM's Support library statically and hides it, so that a user's program
# neither loads all of LLVM nor meets a second copy of it.
add_library(TesseraRuntime SHARED
  Formula.cpp
  Images.cpp
  Kernel.cpp
  Launch.cpp
  Mapping.cpp
  SdkDevice.cpp
  SimulatedDevice.cpp
)
target_link_libraries(TesseraRuntime PRIVATE TesseraSim LLVMSupport)
target_compile_options(TesseraRuntime PRIVATE -fno-exceptions -O2)
target_link_options(TesseraRuntime PRIVATE LINKER:-z,defs LINKER:--exclude-libs,ALL
                                           LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(TesseraRuntime PROPERTIES OUTPUT_NAME tessera-rt)
