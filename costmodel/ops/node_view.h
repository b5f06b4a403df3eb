#pragma once

#include <span>

#include "absl/types/span.h"
#include "base/error.h"
#include "costmodel/graph/graph.h"
#include "costmodel/ops/op.h"

namespace graphcost {

// Thrown when a result's shape depends on a value that is known only when the graph runs.
class UnknownValue : public Error {
 public:
  explicit UnknownValue(const std::string& message) : Error(Code::kInvalidArgument, message) {}
};

// A node with its operands' types, as an op's functions see it.
class NodeView {
 public:
  NodeView(const Graph& graph, const NodeSpec& node)
      : graph_(graph),
        op_(*node.op),
        attributes_(*node.attributes),
        inputs_(node.inputs),
        outputs_(node.outputs) {}
  NodeView(const Graph& graph, const Node& node)
      : graph_(graph),
        op_(*node.op),
        attributes_(*node.attributes),
        inputs_(node.inputs),
        outputs_(node.outputs) {}
  NodeView(const Graph& graph, NodeId id) : NodeView(graph, graph[id]) {}

  const Op& op() const { return op_; }
  template <typename T>
  const T& attributes() const {
    return attributes_.As<T>();
  }

  size_t input_count() const { return inputs_.size(); }
  bool has(size_t slot) const { return slot < inputs_.size() && inputs_[slot]; }
  const Tensor& input(size_t slot) const { return graph_[inputs_[slot]]; }
  const Shape& shape(size_t slot) const { return input(slot).shape; }
  DType dtype(size_t slot) const { return input(slot).dtype; }
  // The shape of an operand that must have from `least` to `most` axes.
  const Shape& shape(size_t slot, int least, int most) const;

  // These throw UnknownValue when the operand's value is not known.
  std::span<const Scalar> value(size_t slot) const;
  Scalar scalar(size_t slot) const;  // Of an operand with one element.
  Dims ints(size_t slot) const;      // Empty for a skipped operand.

  size_t output_count() const { return outputs_.size(); }
  bool wants(size_t index) const { return index < outputs_.size() && outputs_[index]; }
  const Tensor& output(size_t index = 0) const { return graph_[outputs_[index]]; }

 protected:
  TensorId output_id(size_t index) const { return outputs_[index]; }

 private:
  const Graph& graph_;
  const Op& op_;
  const Attributes& attributes_;
  absl::Span<const TensorId> inputs_;
  absl::Span<const TensorId> outputs_;
};

// Chooses the sizes that depend on data.
class SizePolicy {
 public:
  virtual Dim Choose(const NodeView& node, Dim upper_bound) = 0;

 protected:
  ~SizePolicy() = default;
};

class Inference : public NodeView {
 public:
  // Without a policy, a size that depends on data is its upper bound.
  Inference(Graph& graph, const NodeSpec& node, SizePolicy* sizes = nullptr)
      : NodeView(graph, node), editable_(graph), sizes_(sizes) {}

  // These ignore a result that the node skips.
  void Set(size_t index, DType dtype, const Shape& shape) {
    if (!wants(index)) return;
    Tensor& result = editable_.Edit(output_id(index));
    result.dtype = dtype;
    result.shape = shape;
  }
  void Set(size_t index, DType dtype, absl::Span<const Dim> dims) {
    if (wants(index)) Set(index, dtype, Shape(dims, editable_.arena()));
  }
  void SetLike(size_t index, size_t slot) { Set(index, dtype(slot), shape(slot)); }

  // A size that only the data decides.
  Dim DataDependent(Dim upper_bound) const {
    return {sizes_ != nullptr ? sizes_->Choose(*this, upper_bound) : upper_bound, true};
  }

 private:
  Graph& editable_;
  SizePolicy* sizes_;
};

class Folding : public NodeView {
 public:
  Folding(Graph& graph, const NodeSpec& node) : NodeView(graph, node), editable_(graph) {}

  // Makes a result a constant, and returns its elements for the op to fill.
  std::span<Scalar> Result(size_t index = 0);

 private:
  Graph& editable_;
};

}  // namespace graphcost
