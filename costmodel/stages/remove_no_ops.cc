#include <algorithm>

#include "costmodel/graph/edit.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/resampling.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/stages/match.h"
#include "costmodel/stages/stage.h"

namespace graphcost::stages {
namespace {

bool IsAllOnes(const Tensor& tensor) {
  return tensor.has_value() &&
         std::ranges::all_of(tensor.value(), [](Scalar element) { return element.real() == 1; });
}

// The operand that a node's result equals, or "none".
TensorId Unchanged(const Graph& graph, const Node& node) {
  if (node.op->Has(trait::kSideEffect)) return {};
  if (node.op->passes_through != nullptr && node.op->passes_through(NodeView(graph, node)))
    return node.input(0);
  if (node.Is(ops::kResize) || (node.Is(ops::kPad) && IsAllZeros(graph[node.input(1)])))
    return node.input(0);
  if (node.op->Has(trait::kCommutative) && node.inputs.size() == 1) return node.input(0);
  const bool adds = node.Is(ops::kAdd) || node.Is(ops::kSub);
  if (!adds && !node.Is(ops::kMul) && !node.Is(ops::kDiv)) return {};
  const auto is_neutral = adds ? IsAllZeros : IsAllOnes;
  if (is_neutral(graph[node.input(1)])) return node.input(0);
  return node.op->Has(trait::kCommutative) && is_neutral(graph[node.input(0)]) ? node.input(1)
                                                                               : TensorId();
}

void Remove(Rewriter& rewriter, NodeId id) {
  Graph& graph = rewriter.graph();
  const Node& node = graph[id];
  const TensorId source = Unchanged(graph, node);
  if (!source) return;
  const Tensor& result = graph[node.output()];
  if (!(result.shape == graph[source].shape) || result.dtype != graph[source].dtype) return;
  if (std::ranges::any_of(node.outputs.subspan(1),
                          [&](TensorId other) { return other && graph[other].used(); }))
    return;
  // It costs nothing, and is the node by which TensorFlow fetches an output.
  if (result.exports > 0 && node.op->Has(trait::kKeepsOrder)) return;
  if (!node.after.empty()) return rewriter.Decline({id}, "it carries control dependencies");
  rewriter.Propose({id}, "its result equals its operand", [&] { Bypass(graph, id, source); });
}

}  // namespace

constinit const Stage kRemoveNoOps{
    .name = "remove-no-ops",
    .summary = "drops identities, casts to the same type, same-size resizes and the like",
    .advice = "delete these ops from the model, or compile it",
    .run = [](Rewriter& rewriter) {
      rewriter.ForEachNode([&](NodeId id) { Remove(rewriter, id); });
    }};

}  // namespace graphcost::stages
