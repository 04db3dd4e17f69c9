# find_package(Tessera). Every path is relative to this file, so the installation can be moved.

get_filename_component(_tessera_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_tessera_prefix "${_tessera_prefix}/../../.." ABSOLUTE)

if(NOT TARGET Tessera::Plugin)
  add_library(Tessera::Plugin MODULE IMPORTED)
  set_target_properties(Tessera::Plugin PROPERTIES
    IMPORTED_LOCATION "${_tessera_prefix}/lib/tessera")
  add_library(Tessera::Runtime SHARED IMPORTED)
  set_target_properties(Tessera::Runtime PROPERTIES
    IMPORTED_LOCATION "${_tessera_prefix}/lib/libtessera-rt.so" IMPORTED_SONAME libtessera-rt.so)
  add_library(Tessera::Headers INTERFACE IMPORTED)
  set_target_properties(Tessera::Headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_tessera_prefix}/include")
  add_executable(Tessera::Tool IMPORTED)
  set_target_properties(Tessera::Tool PROPERTIES IMPORTED_LOCATION "${_tessera_prefix}/bin/tessera")
endif()
unset(_tessera_prefix)

include("${CMAKE_CURRENT_LIST_DIR}/TesseraEnable.cmake")
