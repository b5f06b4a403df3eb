#include "costmodel/ops/backward.h"

#include "costmodel/ops/attention.h"
#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

using Kind = form::Reduction::Kind;

void InferLines(Inference& node) {
  const int64_t length = node.attributes<NormGradientAttributes>().length;
  Require(length > 0 && node.input(0).elements() % length == 0,
          "{} does not divide into lines of {}", node.shape(0), length);
  RequireElements(node, 1, node.input(0).elements());
  node.SetLike(0, 0);
}

// Two sums over each line, then a pass that writes it.
template <Kind kind>
Work LinesWork(const NodeView& node) {
  const int64_t length = node.attributes<NormGradientAttributes>().length;
  const int64_t elements = node.input(0).elements();
  return {.form = form::Reduction{.kind = kind, .outer = elements / length, .length = length},
          .vector_ops = static_cast<double>(elements) * node.op().scalar.ops};
}

// The gradients of a norm's scale and bias.
void InferAffineGradient(Inference& node) {
  Require(node.input(2).elements() > 0, "the scale is empty");
  for (size_t index = 0; index < node.output_count(); ++index) node.SetLike(index, 2);
}

Work AffineGradientWork(const NodeView& node) {
  const int64_t elements = node.input(0).elements();
  const int64_t width = node.input(2).elements();
  return {.form = form::Reduction{.length = elements / width, .inner = width},
          .vector_ops = 4 * static_cast<double>(elements)};
}

// The first operands are those of the forward node, which they must still suit.
void InferAttentionGradient(Inference& node) {
  AttentionOf(node);
  for (size_t index = 0; index < node.output_count(); ++index) node.SetLike(index, index);
}

// The scores are computed again, and four more products give the three gradients.
Work AttentionGradientWork(const NodeView& node) {
  const form::Attention attention = AttentionOf(node);
  Work work = AttentionWork(attention);
  work.macs =
      work.special_ops * static_cast<double>(3 * attention.key_width + 2 * attention.value_width);
  work.vector_ops *= 2;
  return work;
}

void InferBundle(Inference& node) {
  Dim elements = 0;
  for (size_t slot = 0; slot < node.input_count(); ++slot)
    elements = elements + node.input(slot).elements();
  node.Set(0, node.dtype(0), {elements});
}

constexpr Op Pointwise(std::string_view name, ScalarFunction function) {
  return {.name = name,
          .signature = "gradient saved",
          .traits = trait::kElementwise,
          .infer = [](Inference& node) { InferBroadcast(node, node.dtype(0)); },
          .work = ElementwiseWork,
          .scalar = function};
}

constexpr Op OverLines(std::string_view name, Work (*work)(const NodeView&), float ops) {
  return {.name = name,
          .signature = "gradient saved scale?",
          .defaults = Defaults<NormGradientAttributes>,
          .infer = InferLines,
          .work = work,
          .scalar = {ops}};
}

constexpr Op kOps[] = {
    Pointwise("gelu_gradient", {22, 2}),
    Pointwise("silu_gradient", {8, 2}),
    Pointwise("dropout_gradient", {2}),
    Pointwise("unary_gradient", {6, 1}),
    OverLines("softmax_gradient", LinesWork<Kind::kSoftmax>, 4),
    OverLines("norm_gradient", LinesWork<Kind::kNormalize>, 11),
    {.name = "affine_gradient",
     .signature = "gradient x like:type",
     .results = 2,
     .infer = InferAffineGradient,
     .work = AffineGradientWork},
    {.name = "attention_gradient",
     .signature = "query key value mask? past_key?:state past_value?:state gradient result",
     .results = 3,
     .traits = trait::kContracts,
     .defaults = Defaults<AttentionAttributes>,
     .infer = InferAttentionGradient,
     .work = AttentionGradientWork},
    // All the elements of several tensors, where they lie, as a multi-tensor kernel sees them.
    {.name = "bundle",
     .signature = "tensors...",
     .traits = trait::kSideEffect,
     .infer = InferBundle,
     .work = CopyWork},
    // Keeps its operands alive until here. Its result is empty, so it launches nothing.
    {.name = "retain",
     .signature = "tensors...",
     .traits = trait::kSideEffect,
     .infer = [](Inference& node) { node.Set(0, DType::kBool, {Dim(0)}); },
     .work = CopyWork},
};

}  // namespace

constinit const Op& kBundle = Named(kOps, "bundle");

std::span<const Op> BackwardOps() { return kOps; }

}  // namespace graphcost::ops
