graphcost_test(graph graphcost::test_support)
