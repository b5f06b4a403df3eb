graphcost_library(runtimes graphcost::timing graphcost::transforms absl::function_ref)
