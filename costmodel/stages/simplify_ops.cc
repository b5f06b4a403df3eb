// The delegate has cheaper kernels for some special cases of general ops.

#include <algorithm>

#include "costmodel/graph/edit.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/pooling.h"
#include "costmodel/ops/reduction.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/stages/match.h"
#include "costmodel/stages/stage.h"

namespace graphcost::stages {
namespace {

void ToFullyConnected(Rewriter& rewriter, NodeId id) {
  Graph& graph = rewriter.graph();
  const Node conv = Head(graph, id);
  const ConvSizes sizes(graph, conv);
  if (Product(sizes.input.spatial) != 1 || sizes.taps() != 1 || sizes.groups() != 1 ||
      sizes.padded() || conv.inputs.size() > 3)
    return;
  rewriter.Propose({id}, "a 1x1 convolution of a 1x1 image is a fully connected layer", [&] {
    EditHead(graph, id, [&](NodeId head) {
      return Rebuild(graph, head, ops::kFullyConnected, conv.attributes, conv.inputs);
    });
  });
}

void ToMean(Rewriter& rewriter, NodeId id) {
  Graph& graph = rewriter.graph();
  const Node pool = Head(graph, id);
  const auto& attributes = pool.As<ops::PoolAttributes>();
  const ops::Image image(graph[pool.input(0)].shape, attributes.layout);
  const bool whole_image =
      std::ranges::equal(attributes.kernel_shape, image.spatial, {}, {}, &Dim::size);
  if (!whole_image ||
      Product(ops::Image(graph[pool.output()].shape, attributes.layout).spatial) != 1)
    return;
  if (std::ranges::any_of(attributes.pads, [](int64_t pad) { return pad != 0; })) return;
  rewriter.Propose({id}, "an average over the whole image is a mean", [&] {
    Dims axes;
    for (int axis = 0; axis < std::ssize(image.spatial); ++axis)
      axes.push_back(image.first_spatial_axis() + axis);
    EditHead(graph, id, [&](NodeId head) {
      return Rebuild(graph, head, ops::kReduceMean, &ops::kReduceMean.defaults(),
                     {pool.input(0), graph.AddInts(axes)});
    });
  });
}

void ToPad(Rewriter& rewriter, NodeId id) {
  Graph& graph = rewriter.graph();
  const Node concat = graph[id];
  if (!concat.Is(ops::kConcat) || concat.inputs.size() != 2) return;
  const bool zeros_first = IsAllZeros(graph[concat.input(0)]);
  const Tensor& zeros = graph[concat.input(zeros_first ? 0 : 1)];
  const TensorId x = concat.input(zeros_first ? 1 : 0);
  const int rank = graph[x].shape.rank();
  if (!IsAllZeros(zeros) || zeros.elements() == 0 || zeros.shape.rank() != rank ||
      graph[x].dtype != graph[concat.output()].dtype)
    return;
  const int axis = zeros.shape.Axis(concat.As<ops::AxisAttributes>().axis);
  Dims pads(2 * static_cast<size_t>(rank), 0);
  pads[zeros_first ? axis : rank + axis] = zeros.shape[axis];
  rewriter.Propose({id}, "joining zeros on is a pad", [&] {
    Rebuild(graph, id, ops::kPad, &ops::kPad.defaults(), {x, graph.AddInts(pads)});
  });
}

// The delegate's addition reads missing slices as zeros, so the pad is only a label on its operand.
void PadIntoAdd(Rewriter& rewriter, NodeId id) {
  const Graph& graph = rewriter.graph();
  const Node& pad = graph[id];
  const NodeId add = pad.Is(ops::kPad) ? rewriter.Next(id) : NodeId();
  if (!add || !Head(graph, add).Is(ops::kAdd) ||
      !RuntimeOperand(rewriter, Head(graph, add), pad.output()))
    return;
  const Shape& from = graph[pad.input(0)].shape;
  const ops::Padding padding = ops::PaddingOf(NodeView(graph, pad));
  const auto is_zero = [](Dim size) { return size == 0; };
  const bool appends_channels =
      from.rank() == 4 && std::ranges::all_of(padding.before, is_zero) &&
      std::all_of(padding.after.begin(), padding.after.end() - 1, is_zero) &&
      padding.after.back() > 0;
  if (!appends_channels ||
      pad.As<ops::PadAttributes>().mode != ops::PadAttributes::Mode::kConstant ||
      (pad.input(2) && !IsAllZeros(graph[pad.input(2)])))
    return;
  if (from.back() % 4 != 0)
    return rewriter.Decline({id, add},
                            {"{} channels are not a whole number of slices", from.back()});
  rewriter.Fuse({id, add}, add, "the addition takes the missing channels as zeros");
}

void Run(Rewriter& rewriter) {
  rewriter.ForEachNode([&](NodeId id) {
    const Node& head = Head(rewriter.graph(), id);
    if (head.Is(ops::kConv)) return ToFullyConnected(rewriter, id);
    if (head.Is(ops::kAveragePool)) return ToMean(rewriter, id);
    if (head.Is(ops::kConcat)) return ToPad(rewriter, id);
    PadIntoAdd(rewriter, id);
  });
}

}  // namespace

constinit const Stage kSimplifyOps{
    .name = "simplify-ops",
    .summary =
        "runs special cases of convolutions, pools, concatenations and pads as simpler kernels",
    .advice = "run the model with LiteRT's GPU delegate",
    .run = Run,
    .applies = ForDelegate,
    .repeats = true};

}  // namespace graphcost::stages
