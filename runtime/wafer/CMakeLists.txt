# The rules of the mapping and the scripts that drive the SDK, which emitted folders get too.
set(constants "")
foreach(name appliance.py device.py mapping.txt)
  file(READ ${name} text)
  string(REGEX REPLACE "\\..*" "" stem ${name})
  string(APPEND constants "constexpr const char *${stem}Text = R\"file(${text})file\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/runtime/wafer/Texts.inc
     CONTENT "@constants@" @ONLY)

# libtessera-rt.so. It takes LLVM's Support library statically and hides it, so that a user's program
# neither loads all of LLVM nor meets a second copy of it.
add_library(TesseraRuntime SHARED
  Cache.cpp
  Formula.cpp
  Images.cpp
  Kernel.cpp
  Launch.cpp
  Lists.cpp
  Mapping.cpp
  SdkDevice.cpp
  Session.cpp
  SimulatedDevice.cpp
  Words.cpp
  Workspace.cpp
)
target_link_libraries(TesseraRuntime PRIVATE TesseraSim LLVMSupport)
target_compile_options(TesseraRuntime PRIVATE -fno-exceptions -O2)
target_link_options(TesseraRuntime PRIVATE LINKER:-z,defs LINKER:-z,nodelete
                    LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(TesseraRuntime PROPERTIES OUTPUT_NAME tessera-rt)
