#include "costmodel/importers/onnx/packed_weights.h"

#include <algorithm>

#include "costmodel/graph/edit.h"
#include "costmodel/ops/cast.h"
#include "costmodel/ops/node_view.h"

namespace graphcost::onnx {
namespace {

const Tensor& InferView(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  Inference inference(graph, {.op = node.op,
                              .attributes = node.attributes,
                              .inputs = node.inputs,
                              .outputs = node.outputs});
  InContext([&] { return Describe(node); }, [&] { node.op->infer(inference); });
  return graph[node.output()];
}

void Retype(Graph& graph, TensorId weight) {
  std::vector<NodeId> views;
  for (const Use& use : graph.uses(weight)) {
    if (!graph[use.user].Is(ops::kReinterpret) || use.slot != 0) return;
    views.push_back(use.user);
  }
  if (views.empty()) return;
  const Tensor first = InferView(graph, views.front());
  for (const NodeId view : views) {
    const Tensor& seen = InferView(graph, view);
    if (seen.dtype != first.dtype || seen.shape != first.shape) return;
  }
  Tensor& tensor = graph.Edit(weight);
  tensor.dtype = first.dtype;
  tensor.shape = first.shape;
  tensor.data = nullptr;
  for (const NodeId view : views) Bypass(graph, view, weight);
}

}  // namespace

TensorId Unpacked(Call& call, TensorId packed, int64_t bits, TensorId shape) {
  Require(bits == 2 || bits == 4 || bits == 8, "weights of {} bits are not supported", bits);
  return call.Emit("reinterpret", {packed, shape}, {{"to", fmt::format("u{}", bits)}});
}

void RetypePackedWeights(Graph& graph) {
  for (size_t index = 0; index < graph.tensor_ids(); ++index) {
    const TensorId id(index);
    if (graph[id].stored() && graph[id].exports == 0) Retype(graph, id);
  }
}

}  // namespace graphcost::onnx
