#pragma once

#include <string_view>

#include "costmodel/graph/attributes.h"
#include "costmodel/graph/node.h"
#include "costmodel/importers/tensorflow/schema.pb.h"

// TensorFlow's types, tensors and attributes as the graph's.

namespace graphcost::tensorflow {

// An attribute that the node lacks is empty.
const AttrValue& AttributeOf(const NodeDef& node, std::string_view name);
// In the form that rules.h describes.
AttributeList ListAttributes(const NodeDef& node);
Placement PlacementOf(const NodeDef& node, Placement fallback);

const Declaration* Declare(DataType dtype, const TensorShape& shape, Arena& arena);
// What the file says of a node's result, or null.
const Declaration* DeclareResult(const NodeDef& node, int index, Arena& arena);

// Refuses a shape that is not fully known.
Tensor StoredTensor(DataType dtype, const TensorShape& shape, Arena& arena);
Tensor ConstantOf(const TensorProto& proto, Arena& arena);

}  // namespace graphcost::tensorflow
