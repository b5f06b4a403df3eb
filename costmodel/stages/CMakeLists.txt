graphcost_library(stages graphcost::devices graphcost::transforms absl::flat_hash_map absl::flat_hash_set absl::hash)
