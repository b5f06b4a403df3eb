#pragma once

#include <functional>
#include <string_view>

#include "costmodel/graph/graph.h"

namespace graphcost {

// Told of each stretch of a file that the importer has passed, so that its pages can be dropped.
// The bytes must stay readable.
using ReleaseBytes = std::function<void(std::string_view)>;

// Translates a serialized ONNX model, without reading its weights or opening any other file. Nodes
// keep the file's order, and every stored tensor is a constant, for the finishing passes to settle.
// The graph does not point into `bytes`.
Graph ImportOnnx(std::string_view bytes, const ReleaseBytes& release = nullptr);

}  // namespace graphcost
