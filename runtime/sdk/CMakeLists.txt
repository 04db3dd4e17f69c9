# The SDK's two commands. Their folder holds all that they need, so it can be moved.
set(sdk ${PROJECT_BINARY_DIR}/libexec/tessera/sdk)

add_library(TesseraSimBinding MODULE Binding.cpp)
target_link_libraries(TesseraSimBinding PRIVATE TesseraSim)
set_target_properties(TesseraSimBinding PROPERTIES
  OUTPUT_NAME tessera-sim LIBRARY_OUTPUT_DIRECTORY ${sdk}/python/tessera_sdk)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/*.py)
set(copies)
foreach(file cslc cs_python ${modules})
  add_custom_command(
    OUTPUT ${sdk}/${file} DEPENDS ${file} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${sdk}/${file})
  list(APPEND copies ${sdk}/${file})
endforeach()
add_custom_target(TesseraSdk ALL DEPENDS ${copies} TesseraSimBinding)

install(DIRECTORY ${sdk} DESTINATION libexec/tessera USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
