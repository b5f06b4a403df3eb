#include <algorithm>

#include "costmodel/graph/edit.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/pooling.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/ops/unary.h"
#include "costmodel/stages/match.h"
#include "costmodel/stages/stage.h"

namespace graphcost::stages {
namespace {

bool ClampsAtZero(const Graph& graph, const Node& node) {
  if (node.Is(ops::kClip))
    return node.input(1) && graph[node.input(1)].data != nullptr &&
           graph[node.input(1)].data->real() >= 0;
  return node.Is(ops::kRelu) || node.op->name == "relu6";
}

// A maximum is negative only if all its operands are, so a few steps back settle most cases.
bool IsNonNegative(const Graph& graph, TensorId tensor, int depth = 4) {
  const NodeId producer = graph[tensor].producer;
  if (!producer || depth == 0) return false;
  const Node& last = graph[ops::Components(graph, producer).back()];
  if (last.output() != tensor) return false;
  if (ClampsAtZero(graph, last) || last.Is(ops::kSigmoid) || last.Is(ops::kHardSigmoid))
    return true;
  const auto holds = [&](TensorId input) { return IsNonNegative(graph, input, depth - 1); };
  if (last.Is(ops::kConcat) || last.Is(ops::kAdd))
    return last.inputs.size() <= 16 && std::ranges::all_of(last.inputs, holds);
  return (last.Is(ops::kMaxPool) || last.Is(ops::kAveragePool) ||
          last.op->Has(trait::kRearranges)) &&
         holds(last.input(0));
}

// A pool ignores its own padding, so zeros can become that only where they could not have mattered.
Reason PoolObstacle(const Rewriter& rewriter, NodeId id, TensorId image) {
  const Graph& graph = rewriter.graph();
  const Node& pool = Head(graph, id);
  const auto& attributes = pool.As<ops::PoolAttributes>();
  if (attributes.ceil_mode) return "the pool rounds its size up";
  if (pool.outputs.size() > 1) return "the pool's indices would change";
  if (!pool.Is(ops::kMaxPool)) {
    const bool has_own = std::ranges::any_of(attributes.pads, [](int64_t pad) { return pad != 0; });
    return has_own && !attributes.count_include_pad
               ? "the zeros count in the average, and the pool's own padding does not"
               : Reason();
  }
  const NodeId next = graph[id].members.size() > 1 ? graph[id].members[1] : rewriter.Next(id);
  if (IsNonNegative(graph, image) || (next && ClampsAtZero(graph, Head(graph, next)))) return {};
  return "the image may be negative, and then the zeros change its maxima";
}

Reason Obstacle(const Rewriter& rewriter, const Node& pad, NodeId reader,
                const ops::Padding& padding) {
  const Graph& graph = rewriter.graph();
  const ops::WindowAttributes& window = *ops::WindowOf(Head(graph, reader));
  if (pad.As<ops::PadAttributes>().mode != ops::PadAttributes::Mode::kConstant ||
      (pad.input(2) && !IsAllZeros(graph[pad.input(2)])))
    return "it does not pad with zeros";
  const ops::Image image(graph[pad.input(0)].shape, window.layout);
  for (int axis = 0; axis < std::ssize(padding.before); ++axis) {
    const bool spatial = axis >= image.first_spatial_axis() &&
                         axis < image.first_spatial_axis() + std::ssize(image.spatial);
    if (padding.before[axis] < 0 || padding.after[axis] < 0) return "it crops";
    if (Max(padding.before[axis], padding.after[axis]) > (spatial ? INT16_MAX : 0))
      return {"it pads axis {}, which the window cannot", axis};
  }
  if (window.same()) return "the window has automatic padding of its own";
  return Head(graph, reader).Is(ops::kConv) ? Reason()
                                            : PoolObstacle(rewriter, reader, pad.input(0));
}

template <typename T>
const Attributes* Padded(Graph& graph, T attributes, const ops::Image& image,
                         const ops::Padding& padding) {
  const size_t rank = image.spatial.size();
  Ints pads(2 * rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    pads[axis] = attributes.pad_before(axis) + padding.before[image.first_spatial_axis() + axis];
    pads[rank + axis] =
        attributes.pad_after(axis) + padding.after[image.first_spatial_axis() + axis];
  }
  attributes.pads = std::move(pads);
  attributes.auto_pad = ops::WindowAttributes::AutoPad::kExplicit;
  if constexpr (std::is_same_v<T, ops::PoolAttributes>) attributes.count_include_pad = true;
  return graph.MakeAttributes(std::move(attributes));
}

void Fold(Rewriter& rewriter, NodeId id) {
  Graph& graph = rewriter.graph();
  const Node& head = Head(graph, id);
  if (!head.Is(ops::kConv) && !head.Is(ops::kMaxPool) && !head.Is(ops::kAveragePool)) return;
  const NodeId pad = ProducedBy(graph, head.input(0), ops::kPad);
  if (!pad) return;
  if (!rewriter.Next(pad) || ReadsAfterHead(graph, id, head.input(0)))
    return rewriter.Decline({pad, id}, "the padded image is needed elsewhere too");
  const ops::Padding padding = ops::PaddingOf(NodeView(graph, pad));
  if (const Reason obstacle = Obstacle(rewriter, graph[pad], id, padding))
    return rewriter.Decline({pad, id}, obstacle);

  rewriter.Propose({pad, id}, "the window does the padding", [&] {
    EditHead(graph, id, [&](NodeId reader) {
      const Node node = graph[reader];
      absl::InlinedVector<TensorId, 4> inputs(node.inputs.begin(), node.inputs.end());
      inputs.front() = graph[pad].input(0);
      const ops::Image image(graph[inputs.front()].shape, ops::WindowOf(node)->layout);
      const Attributes* attributes =
          node.Is(ops::kConv) ? Padded(graph, node.As<ops::ConvAttributes>(), image, padding)
                              : Padded(graph, node.As<ops::PoolAttributes>(), image, padding);
      return Absorb(graph, reader, pad, attributes, inputs);
    });
  });
}

}  // namespace

constinit const Stage kFoldPadding{
    .name = "fold-padding",
    .summary = "lets a convolution or pool do the zero padding that comes before it",
    .advice = "give the layer the padding as its own argument, in place of a separate pad",
    .run = [](Rewriter& rewriter) { rewriter.ForEachNode([&](NodeId id) { Fold(rewriter, id); }); },
    .repeats = true};

}  // namespace graphcost::stages
