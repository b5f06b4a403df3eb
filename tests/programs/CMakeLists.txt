graphcost_library(programs graphcost::base)
target_compile_definitions(graphcost_programs PRIVATE GRAPHCOST_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(graphcost_programs graphcost graphcost-server batch_sizes)
