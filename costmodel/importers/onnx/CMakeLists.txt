graphcost_library(onnx graphcost::import_common absl::flat_hash_map absl::strings)
