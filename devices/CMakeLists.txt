graphcost_library(devices graphcost::base graphcost::proto absl::strings)

# The profiles are compiled in as text, so that the programs need no files beside them.
file(GLOB profiles CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/*.json)
set(builtin ${CMAKE_CURRENT_BINARY_DIR}/builtin.cc)
add_custom_command(
  OUTPUT ${builtin}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${builtin} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${profiles})
target_sources(graphcost_devices PRIVATE ${builtin})
