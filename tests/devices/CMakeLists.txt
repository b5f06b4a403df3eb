graphcost_test(devices graphcost::devices)
