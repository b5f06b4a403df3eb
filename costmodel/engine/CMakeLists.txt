graphcost_library(engine graphcost::analysis graphcost::importers graphcost::proto)
