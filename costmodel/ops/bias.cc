// A bias for each channel, in any layout. Where channels are the last axis, `add` does the same.

#include "costmodel/ops/bias.h"

#include "costmodel/ops/common.h"
#include "costmodel/ops/window.h"

namespace graphcost::ops {
namespace {

struct BiasAttributes {
  ImageLayout layout = ImageLayout::kNchw;
  std::optional<DType> output_dtype;

  void Describe(Fields& field) {
    DescribeLayout(field, layout);
    field("output_dtype", output_dtype);
  }
};

int ChannelAxis(const NodeView& node) {
  const int rank = node.shape(0, 2, kMaxRank).rank();
  return node.attributes<BiasAttributes>().layout == ImageLayout::kNhwc ? rank - 1 : 1;
}

Dim Channels(const NodeView& node) {
  const Dim outer = node.shape(0)[ChannelAxis(node)];
  const bool packed = node.attributes<BiasAttributes>().layout == ImageLayout::kNchwVectC;
  return packed ? outer * node.shape(0).back() : outer;
}

void InferBiasAdd(Inference& node) {
  RequireElements(node, 1, Channels(node));
  node.Set(0, node.attributes<BiasAttributes>().output_dtype.value_or(node.dtype(0)),
           node.shape(0));
}

void InferBiasGradient(Inference& node) { node.Set(0, node.dtype(0), {Channels(node)}); }

Work BiasGradientWork(const NodeView& node) {
  return ReductionWork(form::Reduction::Kind::kReduce, node.shape(0),
                       AxisSet::AllBut(ChannelAxis(node), node.shape(0).rank()), 1);
}

constexpr Op kOps[] = {
    {.name = "bias_add",
     .signature = "x bias",
     .traits = trait::kElementwise,
     .defaults = Defaults<BiasAttributes>,
     .infer = InferBiasAdd,
     .work = ElementwiseWork},
    {.name = "bias_gradient",
     .signature = "gradient",
     .defaults = Defaults<BiasAttributes>,
     .infer = InferBiasGradient,
     .work = BiasGradientWork},
};

}  // namespace

constinit const Op& kBiasAdd = Named(kOps, "bias_add");

std::span<const Op> BiasOps() { return kOps; }

}  // namespace graphcost::ops
