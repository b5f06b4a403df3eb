graphcost_test(onnx graphcost::importers graphcost::test_support)
