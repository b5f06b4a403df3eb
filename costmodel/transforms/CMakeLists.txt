add_subdirectory(bind)
add_subdirectory(training)
graphcost_library(transforms graphcost::bind graphcost::training)
