graphcost_library(graph graphcost::base absl::inlined_vector absl::span absl::strings)
