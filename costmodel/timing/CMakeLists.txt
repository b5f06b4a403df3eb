graphcost_library(timing graphcost::devices absl::inlined_vector)
