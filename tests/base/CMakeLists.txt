graphcost_test(base graphcost::base)
