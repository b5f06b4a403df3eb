graphcost_library(test_support graphcost::engine GTest::gmock)
target_compile_options(graphcost_test_support PRIVATE -O0)
