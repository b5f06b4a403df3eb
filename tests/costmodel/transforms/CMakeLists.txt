graphcost_test(transforms graphcost::test_support)
