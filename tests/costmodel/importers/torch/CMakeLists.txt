graphcost_test(torch graphcost::importers graphcost::test_support)
