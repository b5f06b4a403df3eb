// Gradients of products, convolutions, attention, pools and norms.

#include "costmodel/ops/backward.h"
#include "costmodel/ops/convolution.h"
#include "costmodel/ops/normalization.h"
#include "costmodel/ops/product.h"
#include "costmodel/transforms/training/rule.h"

namespace graphcost::training {
namespace {

constexpr size_t kBias = 2;

TensorId Multiply(Writer& emit, TensorId a, TensorId b, bool transpose_a, bool transpose_b) {
  static const AttributesOf<ops::MatMulAttributes> kForms[] = {
      AttributesOf<ops::MatMulAttributes>({false, false}),
      AttributesOf<ops::MatMulAttributes>({false, true}),
      AttributesOf<ops::MatMulAttributes>({true, false}),
      AttributesOf<ops::MatMulAttributes>({true, true})};
  return emit(ops::kMatMul, {a, b}, &kForms[2 * transpose_a + transpose_b]);
}

void MatMul(Adjoint& adjoint) {
  Writer& emit = adjoint.emit;
  const auto& attributes = adjoint.node.As<ops::MatMulAttributes>();
  TensorId a = adjoint.x(0);
  TensorId b = adjoint.x(1);
  const bool ta = attributes.transpose_a && emit.shape(a).rank() > 1;
  const bool tb = attributes.transpose_b && emit.shape(b).rank() > 1;
  // Vectors become matrices, and rows that all meet one matrix become one tall matrix.
  Dims result = emit.shape(adjoint.g()).ToDims();
  if (emit.shape(b).rank() == 1) {
    b = emit.Reshaped(b, {emit.shape(b)[0], 1});
    result.push_back(1);
  }
  if (emit.shape(a).rank() == 1) result.insert(result.end() - 1, 1);
  const bool tall = emit.shape(b).rank() == 2 && !ta;
  if (tall) result = {Product({result.data(), result.size() - 1}), result.back()};
  const auto left = [&] {
    return tall || emit.shape(a).rank() == 1
               ? emit.Reshaped(a, {result[result.size() - 2], emit.shape(a).back()})
               : a;
  };
  const TensorId g = emit.Reshaped(adjoint.g(), result);

  adjoint.Give(
      0, [&] { return ta ? Multiply(emit, b, g, tb, true) : Multiply(emit, g, b, false, !tb); });
  adjoint.Give(1, [&] {
    const TensorId gradient =
        tb ? Multiply(emit, g, left(), true, ta) : Multiply(emit, left(), g, !ta, false);
    return emit.SumTo(gradient, emit.shape(b).dims());
  });
  adjoint.Give(kBias, [&] { return emit.shape(adjoint.x(kBias)).rank() == 1 ? g : adjoint.g(); });
}

void GiveChannelSums(Adjoint& a, size_t slot, int channel_axis) {
  a.Give(slot, [&] {
    Dims kept(a.emit.shape(a.g()).rank(), 1);
    kept[channel_axis] = a.emit.shape(a.g())[channel_axis];
    return a.emit.SumTo(a.g(), kept);
  });
}

void GiveBias(Adjoint& a) {
  GiveChannelSums(
      a, kBias,
      ops::Image(a.emit.shape(a.g()), a.node.As<ops::ConvAttributes>().layout).channel_axis());
}

void Conv(Adjoint& a) {
  a.Give(0, [&] {
    return a.emit(ops::kConvTranspose, {a.g(), a.x(1), TensorId(), a.emit.ShapeOperand(a.x())},
                  a.node.attributes);
  });
  a.Give(1, [&] {
    return a.emit(ops::kConvFilterGradient, {a.x(), a.g(), a.emit.ShapeOperand(a.x(1))},
                  a.node.attributes);
  });
  GiveBias(a);
}

void ConvTranspose(Adjoint& a) {
  // The convolution that this is the gradient of. Its padding is whatever makes the sizes meet.
  ops::ConvAttributes forward = a.node.As<ops::ConvAttributes>();
  const ops::Image small(a.emit.shape(a.x()), forward.layout);
  const ops::Image large(a.emit.shape(a.y()), forward.layout);
  const ops::Filter filter(a.emit.shape(a.x(1)).dims(), forward.filter_layout);
  forward.auto_pad = ops::WindowAttributes::AutoPad::kExplicit;
  forward.pads.assign(2 * small.spatial.size(), 0);
  for (size_t axis = 0; axis < small.spatial.size(); ++axis) {
    forward.pads[axis] =
        Max(0, (small.spatial[axis] - 1) * forward.stride(axis) +
                   forward.reach(axis, filter.spatial[axis]) - large.spatial[axis]);
  }
  const Attributes* attributes = a.emit.graph.MakeAttributes(std::move(forward));
  a.Give(0, [&] { return a.emit(ops::kConv, {a.g(), a.x(1)}, attributes); });
  a.Give(1, [&] {
    return a.emit(ops::kConvFilterGradient, {a.g(), a.x(), a.emit.ShapeOperand(a.x(1))},
                  attributes);
  });
  GiveBias(a);
}

void Attention(Adjoint& a) {
  constexpr size_t kMask = 3;
  if (!a.g()) return;
  const std::span<const TensorId> gradients = a.emit.Results(
      "attention_gradient", {a.x(0), a.x(1), a.x(2), a.x(3), a.x(4), a.x(5), a.g(), a.y()}, 3,
      a.node.attributes);
  for (size_t slot = 0; slot < gradients.size(); ++slot)
    a.Give(slot, [&] { return gradients[slot]; });
  a.Give(kMask, [&] { return a.emit("spread", {a.g(), a.emit.ShapeOperand(a.x(kMask))}); });
}

void MaxPool(Adjoint& a) {
  a.Give(0, [&] {
    return a.emit("max_pool_gradient", {a.g(), a.x(), a.node.output(1)}, a.node.attributes);
  });
}

void AveragePool(Adjoint& a) {
  a.Give(0, [&] {
    return a.emit("average_pool_gradient", {a.g(), a.emit.ShapeOperand(a.x())}, a.node.attributes);
  });
}

const Attributes* LinesOf(Adjoint& a) {
  const Work work = a.node.op->work(a.view());
  return a.emit.graph.MakeAttributes(ops::NormGradientAttributes{
      std::max<int64_t>(std::get<form::Reduction>(work.form).length, 1)});
}

void Softmax(Adjoint& a) {
  a.Give(0, [&] { return a.emit("softmax_gradient", {a.g(), a.y()}, LinesOf(a)); });
}

void Norm(Adjoint& a) {
  a.Give(0, [&] { return a.emit("norm_gradient", {a.g(), a.x(), a.x(1)}, LinesOf(a)); });
  if (!a.wants(1) && !a.wants(kBias)) return;
  const std::span<const TensorId> gradients = a.emit.Results(
      "affine_gradient", {a.g(), a.x(), a.x(a.wants(1) ? 1 : kBias)}, a.wants(1) + a.wants(kBias));
  a.Give(1, [&] { return gradients.front(); });
  a.Give(kBias, [&] { return gradients.back(); });
}

void BatchNorm(Adjoint& a) {
  const std::span<const TensorId> gradients =
      a.emit.Results("batch_norm_gradient", {a.g(), a.x(), a.x(1)}, 3, a.node.attributes);
  for (size_t slot = 0; slot < gradients.size(); ++slot)
    a.Give(slot, [&] { return gradients[slot]; });
}

// The labels' positions get the gradient, which then passes through the softmax, if there is one.
void Likelihood(Adjoint& a) {
  a.Give(0, [&] {
    const TensorId picked = a.emit("spread", {a.g(), a.emit.ShapeOperand(a.x()), a.x(1)});
    return a.node.op->name == "nll_loss" ? picked
                                         : a.emit("softmax_gradient", {picked, a.x()}, LinesOf(a));
  });
}

constexpr Rule kRules[] = {
    {"matmul", MatMul},
    {"conv", Conv},
    {"conv_transpose", ConvTranspose},
    {"attention", Attention},
    {"max_pool", MaxPool},
    {"average_pool lp_pool", AveragePool},
    {"softmax log_softmax", Softmax},
    {"layer_norm rms_norm group_norm instance_norm lp_norm", Norm},
    {"batch_norm_training", BatchNorm},
    {"nll_loss cross_entropy", Likelihood},
};

}  // namespace

std::span<const Rule> LayerRules() { return kRules; }

}  // namespace graphcost::training
