#include "costmodel/graph/edit.h"
#include "costmodel/importers/raise/chain.h"
#include "costmodel/importers/raise/patterns.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/normalization.h"
#include "costmodel/ops/reduction.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/ops/unary.h"

namespace graphcost::raise {
namespace {

bool IsMeanOfRows(const Graph& graph, const Node& node) {
  return node.Is(ops::kReduceMean) && node.As<ops::ReduceAttributes>().keepdims &&
         IntsIn(graph, node.input(1)) == Ints{-1};
}

// The stored tensor that `tensor` is, perhaps with axes added, if it has one value for each
// channel.
TensorId PerChannel(const Graph& graph, TensorId tensor) {
  if (const NodeId unsqueeze = ProducedBy(graph, tensor, ops::kUnsqueeze)) {
    return StoredShape(graph, graph[unsqueeze].input(0), 1) != nullptr ? graph[unsqueeze].input(0)
                                                                       : TensorId();
  }
  const Tensor& source = graph[Source(graph, tensor)];
  return source.stored() && source.shape.rank() > 1 && source.shape[0] == source.elements()
             ? tensor
             : TensorId();
}

}  // namespace

// Before opset 17: (x - mean) / sqrt(mean((x - mean)^2) + epsilon) * scale + bias.
bool LayerNorm(Graph& graph, NodeId start) {
  if (!IsMeanOfRows(graph, graph[start])) return false;
  const TensorId x = graph[start].input(0);
  const NodeId centring = ReadOnlyBy(graph, graph[start].output(), ops::kSub);
  if (!centring || graph[centring].input(0) != x) return false;
  const TensorId centred = graph[centring].output();
  if (graph[centred].reads != 2 || graph[centred].exports != 0) return false;

  Chain chain(graph, start);
  chain.Append(centring);
  for (const Use& use : graph.uses(centred)) {
    if (Beside(graph, use.user, ops::kPow, 2) == centred) chain.Append(use.user);
  }
  const auto is_number = [&](TensorId other) { return NumberIn(graph, other).has_value(); };
  if (!chain.Then(ops::kReduceMean) || !IsMeanOfRows(graph, chain.last()) ||
      !chain.ThenWith(ops::kAdd, is_number) || !chain.Then(ops::kSqrt))
    return false;
  const NodeId division = ReadOnlyBy(graph, chain.result(), ops::kDiv);
  if (!division || graph[division].input(0) != centred) return false;
  chain.Append(division);

  const auto is_list = [&](TensorId other) { return StoredShape(graph, other, 1) != nullptr; };
  const TensorId scale = chain.ThenWith(ops::kMul, is_list);
  const TensorId bias = chain.ThenWith(ops::kAdd, is_list);
  return chain.Become(ops::kLayerNorm, {x, scale, bias});
}

// An instance norm of [batch, groups, rest], reshaped back, then scaled and shifted by channel.
bool GroupNorm(Graph& graph, NodeId start) {
  if (!graph[start].Is(ops::kReshape)) return false;
  const TensorId x = graph[start].input(0);
  const Ints grouped = IntsIn(graph, graph[start].input(1));
  Chain chain(graph, start);
  if (grouped.size() != 3 || grouped[0] != 0 || grouped[2] != -1 ||
      !chain.Then(ops::kInstanceNorm) || !chain.Then(ops::kReshape))
    return false;
  const NodeId original = ProducedBy(graph, chain.last().input(1), ops::kShape);
  if (!original || graph[original].input(0) != x) return false;

  const auto per_channel = [&](const Op& op) {
    const TensorId other = chain.ThenWith(
        op, [&](TensorId found) { return static_cast<bool>(PerChannel(graph, found)); });
    return other ? PerChannel(graph, other) : other;
  };
  const TensorId scale = per_channel(ops::kMul);
  const TensorId bias = per_channel(ops::kAdd);
  return chain.Become(ops::kGroupNorm, {x, scale, bias},
                      graph.MakeAttributes(ops::ChannelNormAttributes{.num_groups = grouped[1]}));
}

}  // namespace graphcost::raise
