add_subdirectory(common)
add_subdirectory(json)
add_subdirectory(onnx)
add_subdirectory(raise)
add_subdirectory(tensorflow)
add_subdirectory(tflite)
add_subdirectory(torch)
graphcost_library(importers graphcost::graph_json graphcost::onnx graphcost::raise graphcost::tflite
                  graphcost::torch)
