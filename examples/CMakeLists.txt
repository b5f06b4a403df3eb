add_executable(batch_sizes batch_sizes.cc)
target_link_libraries(batch_sizes PRIVATE graphcost::client)
set_target_properties(batch_sizes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
