find_package(FlatBuffers REQUIRED)
graphcost_library(tflite graphcost::tensorflow flatbuffers::flatbuffers absl::flat_hash_set)
