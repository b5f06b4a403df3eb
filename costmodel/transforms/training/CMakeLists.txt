graphcost_library(training graphcost::ops absl::flat_hash_map)
