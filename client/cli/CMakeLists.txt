add_subdirectory(report)

file(GLOB sources CONFIGURE_DEPENDS *.cc commands/*.cc)
add_executable(graphcost ${sources})
target_link_libraries(graphcost PRIVATE graphcost::calibration graphcost::client graphcost::report
                                        graphcost::service)
