# What a user's project calls, after find_package(Tessera) or FetchContent.

function(_tessera_require_clang language)
  if(NOT CMAKE_${language}_COMPILER_ID STREQUAL "Clang"
     OR NOT CMAKE_${language}_COMPILER_VERSION MATCHES "^22\\.")
    message(FATAL_ERROR "Tessera needs Clang 22, so configure a new build folder with "
                        "-DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22.")
  endif()
endfunction()

# tessera_enable(NAME [TARGET host|wse2|wse3] [AUTO] [NARROW] [PAIRS] [VERIFY])
# Compiles the C and C++ files of a program or a library with the plugin.
function(tessera_enable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "AUTO;NARROW;PAIRS;VERIFY" "TARGET" "")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES
     OR NOT "${arg_TARGET}" MATCHES "^(host|wse2|wse3|)$")
    message(FATAL_ERROR
            "usage: tessera_enable(NAME [TARGET host|wse2|wse3] [AUTO] [NARROW] [PAIRS] [VERIFY])")
  endif()
  get_target_property(sources ${name} SOURCES)
  if(sources MATCHES "\\.c(;|$)")
    _tessera_require_clang(C)
  endif()
  if(sources MATCHES "\\.(C|cc|cpp|cxx|c\\+\\+)(;|$)")
    _tessera_require_clang(CXX)
  endif()

  # With the whole path, ccache notices a new plugin.
  set(flags "-fplugin=$<TARGET_FILE:Tessera::Plugin>")
  foreach(option auto narrow pairs verify)
    string(TOUPPER ${option} keyword)
    if(arg_${keyword})
      list(APPEND flags -fplugin-arg-tessera-${option})
    endif()
  endforeach()
  set(libraries Tessera::Headers)
  if("${arg_TARGET}" MATCHES "^wse")
    list(APPEND flags -fplugin-arg-tessera-target=${arg_TARGET})
    list(APPEND libraries Tessera::Runtime)
    set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES Tessera::Runtime)
  endif()
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  # target_link_libraries would forbid the project its own calls without PRIVATE or PUBLIC.
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  if(TARGET TesseraPluginBuilt)
    add_dependencies(${name} TesseraPluginBuilt)
  endif()
endfunction()
