#include "costmodel/importers/raise/chain.h"

#include <cmath>

#include "costmodel/graph/edit.h"
#include "costmodel/ops/cast.h"
#include "costmodel/ops/reshaping.h"

namespace graphcost::raise {

bool Chain::Then(const Op& op) {
  const NodeId next = Next(op);
  if (!next || graph_[next].input(0) != result()) return false;
  nodes_.push_back(next);
  return true;
}

bool Chain::Then(const Op& op, double constant) {
  return static_cast<bool>(
      ThenWith(op, [&](TensorId other) { return IsAbout(graph_, other, constant); }));
}

bool Chain::Then(const Op& op, TensorId other) {
  return static_cast<bool>(ThenWith(op, [&](TensorId found) { return found == other; }));
}

bool Chain::Become(const Op& op, absl::Span<const TensorId> inputs, const Attributes* attributes) {
  absl::InlinedVector<TensorId, 16> read;
  for (const NodeId id : nodes_)
    read.insert(read.end(), graph_[id].inputs.begin(), graph_[id].inputs.end());
  while (!inputs.back()) inputs.remove_suffix(1);
  Replace(graph_, nodes_, op, attributes != nullptr ? attributes : &op.defaults(), inputs);
  for (const TensorId tensor : read) RemoveIfUnused(graph_, tensor);
  return true;
}

NodeId Chain::Next(const Op& op) const {
  const NodeId next = ReadOnlyBy(graph_, result(), op);
  return next && graph_[next].block == last().block ? next : NodeId();
}

TensorId Chain::OtherOperand(const Op& op) const {
  const NodeId next = Next(op);
  if (!next || graph_[next].inputs.size() != 2) return {};
  if (graph_[next].inputs[0] == result()) return graph_[next].inputs[1];
  return op.Has(trait::kCommutative) ? graph_[next].inputs[0] : TensorId();
}

TensorId Source(const Graph& graph, TensorId tensor) {
  // Exporters write one or two in a row. The limit keeps a long run from being walked many times.
  for (int steps = 0; steps < 4 && tensor && graph[tensor].producer; ++steps) {
    const Node& producer = graph[graph[tensor].producer];
    if (!producer.Is(ops::kIdentity) && !producer.Is(ops::kCast) && !producer.Is(ops::kCastLike))
      break;
    tensor = producer.inputs[0];
  }
  return tensor;
}

std::optional<double> NumberIn(const Graph& graph, TensorId tensor) {
  tensor = Source(graph, tensor);
  if (!tensor || graph[tensor].data == nullptr || graph[tensor].elements() != 1)
    return std::nullopt;
  return graph[tensor].data->real();
}

bool IsAbout(const Graph& graph, TensorId tensor, double number) {
  constexpr double kTolerance = 4e-3;  // The rounding of bf16.
  const std::optional<double> found = NumberIn(graph, tensor);
  return found && std::abs(*found - number) <= kTolerance * std::abs(number);
}

Ints IntsIn(const Graph& graph, TensorId tensor) {
  Ints ints;
  if (!tensor || graph[tensor].data == nullptr) return ints;
  for (const Scalar element : graph[tensor].value()) ints.push_back(element.integer());
  return ints;
}

TensorId Beside(const Graph& graph, NodeId id, const Op& op, double constant) {
  if (!id || !graph[id].Is(op)) return {};
  if (IsAbout(graph, graph[id].input(1), constant)) return graph[id].input(0);
  return op.Has(trait::kCommutative) && IsAbout(graph, graph[id].input(0), constant)
             ? graph[id].input(1)
             : TensorId();
}

const Shape* StoredShape(const Graph& graph, TensorId tensor, int rank) {
  tensor = Source(graph, tensor);
  return tensor && graph[tensor].stored() && graph[tensor].shape.rank() == rank
             ? &graph[tensor].shape
             : nullptr;
}

}  // namespace graphcost::raise
