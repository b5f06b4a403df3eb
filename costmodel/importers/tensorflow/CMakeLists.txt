graphcost_library(tensorflow graphcost::import_common absl::flat_hash_map absl::strings)
