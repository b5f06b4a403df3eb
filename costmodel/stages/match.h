#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "costmodel/ops/convolution.h"
#include "costmodel/stages/rewriter.h"

// What several stages ask about nodes. A file's fused op, such as a convolution with its
// activation, is seen through: its head is the op that a stage matches.

namespace graphcost::stages {

// A fusion's first member, or the node itself.
const Node& Head(const Graph& graph, NodeId id);
// Runs `edit` on a node's head as if it stood alone. `edit` returns the node that now produces the
// head's result, or "none" if it is gone, and the other members are fused onto that again.
void EditHead(Graph& graph, NodeId id, absl::FunctionRef<NodeId(NodeId head)> edit);
// Puts in a node's place one with the same results and origin.
NodeId Rebuild(Graph& graph, NodeId id, const Op& op, const Attributes* attributes,
               absl::Span<const TensorId> inputs);
// The same for a node that takes over the work of `previous`, which only it reads. Its own name
// stays first.
NodeId Absorb(Graph& graph, NodeId id, NodeId previous, const Attributes* attributes,
              absl::Span<const TensorId> inputs);
// Whether a member of a fusion, other than its head, reads `tensor`.
bool ReadsAfterHead(const Graph& graph, NodeId id, TensorId tensor);

// Whether all of a node's components have one of these traits.
bool AllHave(const Graph& graph, NodeId id, uint32_t traits);
bool IsElementwise(const Graph& graph, NodeId id);
// How many of its components are convolutions, products and the like.
int64_t Contractions(const Graph& graph, NodeId id);
// Whether `input` exists by the time that `id` runs.
bool ReadyBefore(const Graph& graph, TensorId input, NodeId id);
// The first operand of a node, other than `skipped`, that is not a constant. "None" if all are.
TensorId RuntimeOperand(const Rewriter& rewriter, const Node& node, TensorId skipped = {});
bool IsAllZeros(const Tensor& tensor);

// A plain convolution's sizes.
struct ConvSizes {
  ConvSizes(const Graph& graph, const Node& conv);

  int64_t taps() const { return Product(filter.spatial); }
  int64_t groups() const { return input.channels / Max(filter.inputs, 1); }
  bool depthwise() const { return groups() > 1 && filter.inputs == 1; }
  bool unit_stride() const;  // And no dilation.
  bool padded() const;

  const ops::ConvAttributes& attributes;
  ops::Image input;
  ops::Filter filter;
  ops::Image output;
};

// The axis of a convolution's or product's result that has one bias for each position.
std::optional<int> OutputChannelAxis(const Graph& graph, const Node& node);

// A node that applies one constant, or one for each position of an axis, to a tensor.
struct ChannelAffine {
  bool scales = false;
  bool shifts = false;
};
std::optional<ChannelAffine> AsChannelAffine(const Rewriter& rewriter, const Node& node, TensorId x,
                                             int axis, bool must_be_constant = true);

}  // namespace graphcost::stages
