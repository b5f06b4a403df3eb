graphcost_test(tensorflow graphcost::importers graphcost::test_support)
