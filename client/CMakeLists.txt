graphcost_library(client graphcost::messages)
target_link_libraries(graphcost_client PRIVATE graphcost::stubs)

add_subdirectory(cli)
