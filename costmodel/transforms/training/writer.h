#pragma once

#include <string_view>

#include "costmodel/graph/graph.h"
#include "costmodel/ops/op.h"

namespace graphcost::training {

// An op, by a name that is looked up once.
class OpName {
 public:
  OpName(const Op& op) : op_(&op) {}
  OpName(const char* name);

  const Op& operator*() const { return *op_; }

 private:
  const Op* op_;
};

// Appends nodes to a bound graph, and infers their results.
class Writer {
 public:
  explicit Writer(Graph& graph) : graph(graph) {}

  // Returns the first result.
  TensorId operator()(OpName op, absl::Span<const TensorId> inputs,
                      const Attributes* attributes = nullptr) {
    return Results(op, inputs, 1, attributes).front();
  }
  std::span<const TensorId> Results(OpName op, absl::Span<const TensorId> inputs, size_t count,
                                    const Attributes* attributes = nullptr);

  Shape shape(TensorId id) const { return graph[id].shape; }
  TensorId ShapeOperand(TensorId like) { return graph.AddInts(shape(like).dims()); }
  TensorId Number(TensorId like) {
    return graph.AddConstant(graph[like].dtype, {}, {Scalar::Real(2)});
  }
  TensorId Reshaped(TensorId id, absl::Span<const Dim> dims);
  TensorId Cast(TensorId id, DType dtype);
  // Sums over the axes along which a tensor of `dims` was broadcast to this one.
  TensorId SumTo(TensorId id, absl::Span<const Dim> dims);

  Graph& graph;
  Origin origin;  // Of what is appended next.
};

}  // namespace graphcost::training
