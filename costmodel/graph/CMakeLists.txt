graphcost_library(graph graphcost::base absl::flat_hash_map absl::inlined_vector absl::strings)
