graphcost_library(graph graphcost::base absl::cleanup absl::function_ref absl::inlined_vector absl::span absl::strings)
