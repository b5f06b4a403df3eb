#pragma once

#include <optional>

#include "costmodel/graph/graph.h"
#include "costmodel/ops/op.h"

namespace graphcost::raise {

// Follows a result through nodes that are each its only reader. A step that does not match
// returns false or "none", and leaves the chain as it was.
class Chain {
 public:
  Chain(Graph& graph, NodeId start) : graph_(graph), nodes_{start} {}

  TensorId result() const { return graph_[nodes_.back()].output(); }
  const Node& last() const { return graph_[nodes_.back()]; }

  // The next node takes the result as its first operand.
  bool Then(const Op& op);
  // The next node is a binary one, whose other operand is this constant, or this tensor.
  bool Then(const Op& op, double constant);
  bool Then(const Op& op, TensorId other);
  // The same with any other operand that `accept` does, which it returns.
  template <typename Accept>
  TensorId ThenWith(const Op& op, const Accept& accept) {
    const TensorId other = OtherOperand(op);
    if (!other || !accept(other)) return {};
    nodes_.push_back(graph_.SoleReader(result()));
    return other;
  }
  void Append(NodeId id) { nodes_.push_back(id); }

  // Puts one node in the chain's place, and removes what only the chain read.
  bool Become(const Op& op, absl::Span<const TensorId> inputs,
              const Attributes* attributes = nullptr);

 private:
  NodeId Next(const Op& op) const;
  TensorId OtherOperand(const Op& op) const;

  Graph& graph_;
  absl::InlinedVector<NodeId, 8> nodes_;
};

// What `tensor` is before any identities and casts.
TensorId Source(const Graph& graph, TensorId tensor);
// The number in a constant of one element.
std::optional<double> NumberIn(const Graph& graph, TensorId tensor);
bool IsAbout(const Graph& graph, TensorId tensor, double number);
// The elements of an integer constant. Empty for any other tensor.
Ints IntsIn(const Graph& graph, TensorId tensor);
// The x of a binary node op(x, constant), or "none".
TensorId Beside(const Graph& graph, NodeId id, const Op& op, double constant);
// The shape of a stored tensor that has `rank` axes, or null.
const Shape* StoredShape(const Graph& graph, TensorId tensor, int rank);

}  // namespace graphcost::raise
