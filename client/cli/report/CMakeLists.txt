graphcost_library(report graphcost::service_proto graphcost::terminal)
