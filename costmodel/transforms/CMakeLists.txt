add_subdirectory(bind)
graphcost_library(transforms graphcost::bind)
