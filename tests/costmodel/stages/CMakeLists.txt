graphcost_test(stages graphcost::test_support)
