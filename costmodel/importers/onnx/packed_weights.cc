#include "costmodel/importers/onnx/packed_weights.h"

#include <algorithm>

#include "costmodel/graph/edit.h"
#include "costmodel/ops/cast.h"
#include "costmodel/ops/node_view.h"
#include "costmodel/ops/reshaping.h"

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

// Whether only views read the tensor. A weight that an embedding shares reaches one by a reshape.
bool FindViews(Graph& graph, TensorId id, std::vector<NodeId>& views) {
  for (const Use& use : graph.uses(id)) {
    const Node& reader = graph[use.user];
    if (use.slot != 0) return false;
    if (reader.Is(ops::kReinterpret)) {
      views.push_back(use.user);
      continue;
    }
    const bool reshapes =
        reader.Is(ops::kReshape) && graph[id].stored() && graph[reader.input(1)].data != nullptr;
    if (!reshapes || !FindViews(graph, reader.output(), views)) return false;
  }
  return graph[id].exports == 0;
}

void Retype(Graph& graph, TensorId weight) {
  std::vector<NodeId> views;
  if (!FindViews(graph, weight, views) || views.empty()) return;
  std::vector<NodeId> reshapes;
  for (const Use& use : graph.uses(weight)) {
    if (graph[use.user].Is(ops::kReshape)) reshapes.push_back(use.user);
  }
  for (const NodeId reshape : reshapes) InferView(graph, reshape);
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
  for (const NodeId reshape : reshapes) graph.Remove(reshape);
}

}  // namespace

TensorId Unpacked(Call& call, TensorId packed, int64_t bits, TensorId shape) {
  Require(bits == 2 || bits == 4 || bits == 8, "weights of {} bits are not supported", bits);
  const TensorId view =
      call.Emit("reinterpret", {packed, shape}, {{"to", fmt::format("u{}", bits)}});
  call.StartKernel();
  return view;
}

void RetypePackedWeights(Graph& graph) {
  for (size_t index = 0; index < graph.tensor_ids(); ++index) {
    const TensorId id(index);
    if (graph[id].stored()) Retype(graph, id);
  }
}

}  // namespace graphcost::onnx
