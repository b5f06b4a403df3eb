graphcost_test(server graphcost::programs graphcost::client graphcost::service graphcost::stubs)
