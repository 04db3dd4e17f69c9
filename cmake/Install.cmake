# How other projects get Tessera: as a subproject, installed, or as a Debian package.

add_library(TesseraHeaders INTERFACE)
target_include_directories(TesseraHeaders SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/include)
foreach(part Plugin Runtime Headers)
  add_library(Tessera::${part} ALIAS Tessera${part})
endforeach()
add_executable(Tessera::Tool ALIAS TesseraTool)
# Ninja compiles a target's files without waiting for a library to link, but does wait for this.
add_custom_target(TesseraPluginBuilt)
add_dependencies(TesseraPluginBuilt TesseraPlugin)
include(${CMAKE_CURRENT_LIST_DIR}/package/TesseraEnable.cmake)

# Nothing of ours refers to another part by its path. Only libMLIR is outside the loader's folders.
set_target_properties(TesseraPlugin TesseraTool tessera-opt PROPERTIES
                      INSTALL_RPATH ${LLVM_LIBRARY_DIR} BUILD_WITH_INSTALL_RPATH ON)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# The build folder has these too, so it serves as a prefix.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(lib/cmake/Tessera/TesseraConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
foreach(file TesseraConfig.cmake TesseraEnable.cmake)
  configure_file(cmake/package/${file} lib/cmake/Tessera/${file} COPYONLY)
endforeach()
configure_file(cmake/package/tessera.pc.in lib/pkgconfig/tessera.pc @ONLY)
foreach(wafer wse2 wse3)
  configure_file(cmake/package/tessera-wafer.pc.in lib/pkgconfig/tessera-${wafer}.pc @ONLY)
endforeach()
configure_file(cmake/package/Activate.cmake.in Activate.cmake @ONLY)

install(TARGETS TesseraPlugin TesseraRuntime TesseraTool tessera-opt
        LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include DESTINATION .)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)
install(DIRECTORY docs examples DESTINATION share/doc/tessera PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/tessera OPTIONAL)
install(SCRIPT ${PROJECT_BINARY_DIR}/Activate.cmake)

# The package installs in /usr, whose lib folder the loader searches.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tessera)
set(CPACK_PACKAGE_CONTACT "The Tessera project")
set(CPACK_PACKAGE_DESCRIPTION
    "Compiles stencil loops in C and C++ to fast host code, or to CSL for the\nCerebras Wafer-Scale Engine, and applies the algebra that a library declares.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, libomp-22-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, python3-numpy")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, pkg-config")
include(CPack)
