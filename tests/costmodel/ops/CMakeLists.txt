graphcost_test(ops graphcost::test_support)
