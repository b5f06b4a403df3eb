graphcost_protos(tensorflow_proto ${PROJECT_SOURCE_DIR} costmodel/importers/tensorflow/schema.proto)
graphcost_library(tensorflow graphcost::import_common graphcost::tensorflow_proto
                  absl::flat_hash_map absl::strings)
