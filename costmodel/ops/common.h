#pragma once

#include <cstdint>
#include <span>

#include "costmodel/ops/node_view.h"

// What the op families share.

namespace graphcost::ops {

// The one broadcast rule: shapes align at their last axis, and each pair of sizes is equal or has
// a 1.
Dims Broadcast(absl::Span<const Dim> a, absl::Span<const Dim> b);
// Refuses an operand that does not broadcast to exactly `target`.
void RequireBroadcastsTo(const NodeView& node, size_t slot, absl::Span<const Dim> target);
// Refuses an operand, if the node has it, with another number of elements.
void RequireElements(const NodeView& node, size_t slot, int64_t elements);
// Refuses an operand, if the node has it, of another shape.
void RequireShape(const NodeView& node, size_t slot, absl::Span<const Dim> dims);

// A set of axes.
class AxisSet {
 public:
  AxisSet() = default;
  // Refuses an axis that is repeated or out of range.
  AxisSet(absl::Span<const Dim> axes, int rank);
  static AxisSet Range(int first, int last);
  static AxisSet AllBut(int axis, int rank);

  bool contains(int axis) const { return ((bits_ >> axis) & 1) != 0; }

 private:
  uint64_t bits_ = 0;
};

// The axes that an optional operand names, or else the first `count`.
Ints NamedAxes(const NodeView& node, size_t slot, size_t count);
// The elements inside the innermost axis on which two shapes of one rank differ, times the shorter
// of their sizes there.
int64_t CommonRun(const Shape& a, const Shape& b);

// Of a tensor that is stored in row-major order.
Ints DenseStrides(const Shape& shape);
// The strides with which a tensor of shape `from` is read as one of `rank` axes that it broadcasts
// to.
void BroadcastStrides(const Shape& from, int rank, Ints& strides);
// Fills `result` with the elements that `strides` and `offset` pick from `source`.
void CopyStrided(std::span<const Scalar> source, const Ints& strides, int64_t offset,
                 absl::Span<const Dim> shape, std::span<Scalar> result);

// Functions for the rows of op tables.
void InferLikeInput(Inference& node);
void InferBroadcast(Inference& node, DType dtype);
void FoldElementwise(Folding& node);  // By the op's scalar function.
void FoldView(Folding& node);         // By the op's view function.
Work ElementwiseWork(const NodeView& node);
Work CopyWork(
    const NodeView& node);  // Moves the first result's elements, in runs of its last axis.
Work MovementWork(int64_t elements, int64_t run);
// `vector_ops` and `special_ops` are for each element of `shape`.
Work ReductionWork(form::Reduction::Kind kind, const Shape& shape, AxisSet axes, double vector_ops,
                   double special_ops = 0);

}  // namespace graphcost::ops
