graphcost_library(graph_json graphcost::ops graphcost::proto absl::flat_hash_map)
