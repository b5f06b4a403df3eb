#pragma once

#include <cstdint>

#include "costmodel/graph/tensor.h"
#include "costmodel/importers/common/wire.h"

namespace graphcost::onnx {

// Of a TensorProto.DataType.
DType DTypeOf(int64_t code);

// A TensorProto or SparseTensorProto as a constant. Its elements are read only if they are few.
Tensor ReadTensor(Message message, Arena& arena);
Tensor ReadSparseTensor(Message message, Arena& arena);

// A TypeProto. Null if it is not a tensor of a stated element type, or a sequence or optional of
// one.
const Declaration* ReadType(Message message, Arena& arena);

// A copy in the arena. Bytes that are not UTF-8 become escapes, so that a reply can hold the name.
std::string_view ReadName(const Field& field, Arena& arena);

}  // namespace graphcost::onnx
