graphcost_test(engine graphcost::test_support)
