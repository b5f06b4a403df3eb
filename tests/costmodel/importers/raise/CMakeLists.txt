graphcost_test(raise graphcost::test_support)
