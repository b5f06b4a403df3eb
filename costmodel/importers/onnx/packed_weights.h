#pragma once

#include <cstdint>

#include "costmodel/importers/common/call.h"

// ONNX files hold narrow weights as arrays of bytes. Given their true type and shape, such weights
// count their elements as parameters and their bytes as memory.

namespace graphcost::onnx {

// Emits `packed` seen as unsigned integers of `bits` bits. Without a shape, its last axis grows.
TensorId Unpacked(Call& call, TensorId packed, int64_t bits, TensorId shape = {});

// Stores each weight that is only ever read through one such view in the view's type and shape.
void RetypePackedWeights(Graph& graph);

}  // namespace graphcost::onnx
