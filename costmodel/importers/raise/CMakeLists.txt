graphcost_library(raise graphcost::ops)
