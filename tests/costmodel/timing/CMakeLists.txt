graphcost_test(timing graphcost::timing)
