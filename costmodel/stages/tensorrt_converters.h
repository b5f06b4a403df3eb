#pragma once

#include <string_view>

#include "costmodel/graph/graph.h"
#include "costmodel/stages/reason.h"
#include "costmodel/stages/target.h"

namespace graphcost::tensorrt {

// What a node becomes in an engine, or why it cannot be in one.
struct Layer {
  std::string_view name;
  Reason refusal;
  bool pinned_to_f32 = false;
};

// TF-TRT's converters. Validation is a dry run of conversion: both call Convert, so they agree.
class Converter {
 public:
  Converter(const Graph& graph, const Target& target);

  Layer Convert(NodeId id) const;
  bool IsConstant(TensorId id) const { return constants_[id]; }

 private:
  Reason Excluded(const Node& node) const;
  Layer ConvertOp(const Node& node) const;

  const Graph& graph_;
  const Target& target_;
  IdMap<TensorId, bool> constants_;
};

}  // namespace graphcost::tensorrt
