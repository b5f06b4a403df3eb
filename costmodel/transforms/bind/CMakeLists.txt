graphcost_library(bind graphcost::ops absl::flat_hash_map absl::flat_hash_set)
