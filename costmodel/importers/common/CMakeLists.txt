graphcost_library(import_common graphcost::ops)
