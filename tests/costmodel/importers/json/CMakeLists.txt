graphcost_test(json graphcost::test_support)
