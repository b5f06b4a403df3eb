graphcost_library(runtimes graphcost::stages graphcost::timing absl::function_ref)
