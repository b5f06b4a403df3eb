#include "costmodel/runtimes/support.h"

#include <algorithm>

#include "costmodel/ops/fusion.h"
#include "costmodel/ops/registry.h"
#include "costmodel/ops/structure.h"
#include "costmodel/stages/tensorrt_converters.h"

namespace graphcost {
namespace {

Reason UnknownOp(const Node& node) {
  if (!node.Is(ops::kUnknown)) return {};
  const auto& attributes = node.As<ops::UnknownAttributes>();
  return attributes.cause.empty()
             ? Reason("{} is not a standard op, so it needs a kernel of its own", attributes.type)
             : Reason("{}", attributes.cause);
}

// What TensorRT's own ONNX parser has no layer for.
Reason ParserRefusal(const Graph& graph, const Node& node) {
  static const std::vector<const Op*> missing = ops::GetEach(
      "unique compress dft determinant multinomial bernoulli max_unpool col2im roi_pool nll_loss "
      "cross_entropy conv_filter_gradient batch_norm_training");
  if (std::ranges::count(missing, node.op) > 0 || node.origin.phase != Phase::kForward)
    return {"TensorRT has no layer for {}", ops::FileOpName(node)};
  for (const TensorId input : node.inputs) {
    if (!input) continue;
    const NumberKind kind = TraitsOf(graph[input].dtype).kind;
    if (kind == NumberKind::kComplex || kind == NumberKind::kNone)
      return {"TensorRT has no type {}", graph[input].dtype};
    if (graph[input].shape.rank() > 8) return {"{} has more than 8 axes", graph[input].shape};
  }
  return UnknownOp(node);
}

template <typename Refusal>
std::vector<NodeSupport> CheckEach(const Graph& graph, const Refusal& refusal) {
  std::vector<NodeSupport> verdicts;
  for (const NodeId id : graph.nodes()) {
    Reason reason;
    for (const NodeId component : ops::Components(graph, id))
      reason = reason ? reason : refusal(graph[component]);
    verdicts.push_back({id, !reason, reason});
  }
  return verdicts;
}

}  // namespace

std::vector<NodeSupport> CheckKnownOps(const Graph& graph, const Target&) {
  return CheckEach(graph, UnknownOp);
}

std::vector<NodeSupport> CheckTensorRt(const Graph& graph, const Target& target) {
  // The ONNX parser has no implicit batch, so that mode is judged by TF-TRT's converters.
  if (target.options.implicit_batch) return CheckTfTrt(graph, target);
  return CheckEach(graph, [&](const Node& node) { return ParserRefusal(graph, node); });
}

std::vector<NodeSupport> CheckTfTrt(const Graph& graph, const Target& target) {
  const tensorrt::Converter converter(graph, target);
  std::vector<NodeSupport> verdicts;
  for (const NodeId id : graph.nodes()) {
    const tensorrt::Layer layer = converter.Convert(id);
    const bool is_binary = graph[id].inputs.size() == 2 && graph[id].op->Has(trait::kElementwise);
    if (converter.IsConstant(graph[id].output()) && !is_binary) {
      verdicts.push_back({id, true, "folded to a constant before conversion"});
    } else if (layer.refusal) {
      verdicts.push_back({id, false, layer.refusal});
    } else {
      verdicts.push_back(
          {id, true, {layer.pinned_to_f32 ? "becomes {}, in f32" : "becomes {}", layer.name}});
    }
  }
  return verdicts;
}

}  // namespace graphcost
