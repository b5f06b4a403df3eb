#include "costmodel/stages/constants.h"

#include <algorithm>

#include "costmodel/ops/op.h"

namespace graphcost {

bool Trains(const Graph& graph) {
  for (NodeId id = graph[Graph::kMain].last; id; id = graph[id].previous) {
    if (graph[id].origin.phase != Phase::kForward) return true;
  }
  return false;
}

IdMap<TensorId, bool> FindConstants(const Graph& graph) {
  const bool trains = Trains(graph);
  IdMap<TensorId, bool> constant(graph.tensor_ids(), false);
  for (size_t index = 0; index < graph.tensor_ids(); ++index) {
    const Tensor& tensor = graph[TensorId(index)];
    const bool evaluated =
        tensor.data != nullptr && std::ranges::none_of(tensor.value(), &Scalar::dynamic);
    constant[TensorId(index)] =
        evaluated || tensor.role == Role::kConstant || (tensor.stored() && !trains);
  }
  for (const NodeId id : graph.nodes()) {
    const Node& node = graph[id];
    if (node.op->Has(trait::kRandom | trait::kSideEffect) || graph[node.output()].data != nullptr)
      continue;
    if (!std::ranges::all_of(node.inputs,
                             [&](TensorId input) { return !input || constant[input]; }))
      continue;
    for (const TensorId output : node.outputs) {
      if (output) constant[output] = true;
    }
  }
  return constant;
}

}  // namespace graphcost
