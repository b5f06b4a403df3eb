graphcost_library(analysis graphcost::runtimes)
