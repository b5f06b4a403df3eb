add_subdirectory(json)
add_subdirectory(onnx)
add_subdirectory(raise)
graphcost_library(importers graphcost::graph_json graphcost::onnx graphcost::raise)
