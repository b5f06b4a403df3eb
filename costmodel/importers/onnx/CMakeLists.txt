graphcost_library(onnx graphcost::ops absl::flat_hash_map absl::strings)
