graphcost_test(tflite graphcost::importers graphcost::test_support)
