#include <algorithm>

#include "costmodel/ops/fusion.h"
#include "costmodel/stages/match.h"
#include "costmodel/stages/stage.h"

namespace graphcost::stages {
namespace {

// A result may be this large whatever its operands. Beyond it, it may only be twice their size, so
// that packed weights stay packed.
constexpr double kSmallResultBytes = 1 << 20;

void Fold(Rewriter& rewriter, NodeId id) {
  Graph& graph = rewriter.graph();
  const Node node = graph[id];
  if (RuntimeOperand(rewriter, node) || !node.after.empty()) return;
  const auto varies = [&](NodeId component) {
    return graph[component].op->Has(trait::kRandom | trait::kSideEffect);
  };
  if (std::ranges::any_of(ops::Components(graph, id), varies)) return;

  const auto bytes_of = [&](std::span<const TensorId> tensors) {
    double bytes = 0;
    for (const TensorId tensor : tensors) bytes += tensor ? graph[tensor].bytes() : 0;
    return bytes;
  };
  const double before = bytes_of(node.inputs);
  const double after = bytes_of(node.outputs);
  if (after > std::max(kSmallResultBytes, 2 * before)) {
    return rewriter.Decline({id},
                            {"storing its result would take {} bytes, and its operands take {}",
                             Scalar::Real(after).integer(), Scalar::Real(before).integer()});
  }
  rewriter.Propose({id}, "computed once, when the model is built", [&] {
    graph.Remove(id);
    for (const TensorId result : node.outputs) {
      if (result) graph.Edit(result).role = Role::kConstant;
    }
  });
}

}  // namespace

constinit const Stage kFoldConstants{
    .name = "fold-constants",
    .summary = "computes ahead of time what depends only on weights and constants",
    .advice =
        "freeze the model (torch.jit.freeze, or torch.compile with freezing), or compute these "
        "tensors once and keep them as buffers",
    .run = [](Rewriter& rewriter) {
      rewriter.ForEachNode([&](NodeId id) { Fold(rewriter, id); });
    }};

}  // namespace graphcost::stages
