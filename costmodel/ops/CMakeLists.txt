graphcost_library(ops graphcost::graph absl::flat_hash_map)
