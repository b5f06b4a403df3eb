#include "costmodel/graph/edit.h"

#include <algorithm>

namespace graphcost {

Origin MergedOrigin(Graph& graph, absl::Span<const NodeId> nodes) {
  size_t count = 0;
  for (const NodeId id : nodes) count += graph[id].origin.names.size();
  const std::span<std::string_view> names = graph.arena().Allocate<std::string_view>(count);
  auto next = names.begin();
  for (const NodeId id : nodes) next = std::ranges::copy(graph[id].origin.names, next).out;
  Origin origin = graph[nodes.front()].origin;
  origin.names = names;
  return origin;
}

NodeId Replace(Graph& graph, absl::Span<const NodeId> replaced, const Op& op,
               const Attributes* attributes, absl::Span<const TensorId> inputs) {
  std::vector<TensorId> after;
  for (const NodeId id : replaced) {
    for (const TensorId awaited : graph[id].after) {
      if (std::ranges::count(replaced, graph[awaited].producer) == 0) after.push_back(awaited);
    }
  }
  const NodeId last = replaced.back();
  const NodeId replacement = graph.InsertBefore(last, {.op = &op,
                                                       .attributes = attributes,
                                                       .inputs = inputs,
                                                       .outputs = graph[last].outputs,
                                                       .after = after,
                                                       .origin = MergedOrigin(graph, replaced)});
  graph.Remove(last);
  for (size_t i = replaced.size() - 1; i-- > 0;) {
    if (!HasUsedOutput(graph, replaced[i])) graph.Remove(replaced[i]);
  }
  return replacement;
}

void Bypass(Graph& graph, NodeId id, TensorId source) {
  graph.ReplaceUses(graph[id].output(), source);
  graph.Remove(id);
}

bool HasUsedOutput(const Graph& graph, NodeId id) {
  return std::ranges::any_of(graph[id].outputs,
                             [&](TensorId output) { return output && graph[output].used(); });
}

void RemoveIfUnused(Graph& graph, TensorId tensor) {
  absl::InlinedVector<TensorId, 8> pending{tensor};
  while (!pending.empty()) {
    const NodeId producer = pending.back() ? graph[pending.back()].producer : NodeId();
    pending.pop_back();
    if (!producer || HasUsedOutput(graph, producer)) continue;
    pending.insert(pending.end(), graph[producer].inputs.begin(), graph[producer].inputs.end());
    graph.Remove(producer);
  }
}

NodeId ProducedBy(const Graph& graph, TensorId tensor, const Op& op) {
  const NodeId producer = tensor ? graph[tensor].producer : NodeId();
  return producer && graph[producer].Is(op) ? producer : NodeId();
}

NodeId ReadOnlyBy(const Graph& graph, TensorId tensor, const Op& op) {
  const NodeId reader = tensor ? graph.SoleReader(tensor) : NodeId();
  return reader && graph[reader].Is(op) ? reader : NodeId();
}

}  // namespace graphcost
