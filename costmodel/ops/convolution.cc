#include "costmodel/ops/convolution.h"

#include "costmodel/ops/common.h"
#include "costmodel/ops/product.h"
#include "costmodel/ops/unary.h"

namespace graphcost::ops {
namespace {

using Pass = form::Convolution::Pass;

constexpr size_t kBias = 2;

// Refuses channel counts that the filter does not map onto each other.
void RequireChannels(const ConvAttributes& attributes, const Filter& filter, Dim input_channels) {
  const Dim groups =
      attributes.group > 0 ? Dim(attributes.group) : input_channels / Max(filter.inputs, 1);
  Require(groups > 0 && groups * filter.inputs == input_channels,
          "the image has {} channels, but the filter takes {} in each of {} groups", input_channels,
          filter.inputs, Max(groups, 1));
  Require(filter.outputs % groups == 0, "{} output channels do not divide into {} groups",
          filter.outputs, groups);
}

// The shape that the forward convolution gives this image.
Dims Forward(const ConvAttributes& attributes, const Image& image, const Filter& filter) {
  RequireChannels(attributes, filter, image.channels);
  return image.With(filter.outputs, Slide(attributes, image.spatial, filter.spatial));
}

void InferConv(Inference& node) {
  constexpr size_t kOutputZeroPoint = 3;
  const auto& attributes = node.attributes<ConvAttributes>();
  const Filter filter(node.shape(1).dims(), attributes.filter_layout);
  const Dims dims = Forward(attributes, Image(node.shape(0), attributes.layout), filter);
  RequireElements(node, kBias, filter.outputs);
  node.Set(0,
           attributes.output_dtype.value_or(
               node.dtype(node.has(kOutputZeroPoint) ? kOutputZeroPoint : 0)),
           dims);
}

Dims Upsampled(const ConvAttributes& attributes, const Image& image, const Filter& filter) {
  const size_t rank = image.spatial.size();
  if (const Ints& given = attributes.output_shape; !given.empty()) {
    Require(given.size() >= rank, "attribute 'output_shape' needs {} entries", rank);
    return {given.end() - rank, given.end()};
  }
  const Ints& extra = attributes.output_padding;
  Require(extra.empty() || extra.size() == rank, "attribute 'output_padding' needs {} entries",
          rank);
  Dims sizes;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Dim stretched = image.spatial[axis] * attributes.stride(axis);
    const Dim overhang = attributes.reach(axis, filter.spatial[axis]) - attributes.stride(axis) +
                         (extra.empty() ? 0 : extra[axis]);
    sizes.push_back(attributes.same() ? stretched
                                      : stretched + overhang - attributes.pad_before(axis) -
                                            attributes.pad_after(axis));
  }
  return sizes;
}

void InferConvTranspose(Inference& node) {
  constexpr size_t kResultShape = 3;
  const auto& attributes = node.attributes<ConvAttributes>();
  const Image image(node.shape(0), attributes.layout);
  const Filter filter(node.shape(1).dims(), attributes.filter_layout);
  attributes.Validate(filter.spatial, image.spatial.size());
  Require(image.channels == filter.outputs, "the image has {} channels, but the filter takes {}",
          image.channels, filter.outputs);
  const Dim channels = filter.inputs * Max(attributes.group, 1);
  Dims dims = node.ints(kResultShape);
  if (dims.empty()) dims = Upsampled(attributes, image, filter);
  if (dims.size() == image.spatial.size()) dims = image.With(channels, dims);
  Require(std::ssize(dims) == node.shape(0).rank(), "the result shape {} does not suit {}", dims,
          node.shape(0));
  node.Set(0, attributes.output_dtype.value_or(node.dtype(0)), dims);
  const Image result(node.output().shape, attributes.layout);
  RequireChannels(attributes, filter, result.channels);
  RequireElements(node, kBias, result.channels);
}

void InferFilterGradient(Inference& node) {
  const auto& attributes = node.attributes<ConvAttributes>();
  const Dims dims = node.ints(2);
  const Dims expected = Forward(attributes, Image(node.shape(0), attributes.layout),
                                Filter(dims, attributes.filter_layout));
  Require(expected == node.shape(1).ToDims(),
          "the output gradient is {}, but the convolution gives {}", node.shape(1), expected);
  node.Set(0, node.dtype(0), dims);
}

// The shapes are those of the forward convolution.
Work ConvolutionWork(const NodeView& node, Pass pass, const Shape& input, const Shape& weights,
                     const Shape& output) {
  const auto& attributes = node.attributes<ConvAttributes>();
  const Image image(input, attributes.layout);
  const Filter filter(weights.dims(), attributes.filter_layout);
  const bool bias = pass != Pass::kFilterGradient && node.has(kBias);
  return {.form = form::Convolution{.window = WindowForm(attributes, image,
                                                         Image(output, attributes.layout),
                                                         filter.spatial),
                                    .input_channels = image.channels,
                                    .output_channels = filter.outputs,
                                    .groups = image.channels / Max(filter.inputs, 1),
                                    .pass = pass,
                                    .bias = bias},
          .macs = static_cast<double>(output.elements()) *
                  static_cast<double>(filter.inputs * Product(filter.spatial)),
          .vector_ops = bias ? static_cast<double>(node.output().elements()) : 0};
}

Work ForwardWork(const NodeView& node) {
  return ConvolutionWork(node, Pass::kForward, node.shape(0), node.shape(1), node.output().shape);
}
Work TransposedWork(const NodeView& node) {
  return ConvolutionWork(node, Pass::kInputGradient, node.output().shape, node.shape(1),
                         node.shape(0));
}
Work FilterGradientWork(const NodeView& node) {
  return ConvolutionWork(node, Pass::kFilterGradient, node.shape(0), node.output().shape,
                         node.shape(1));
}

// Each tap has a learnt offset on every spatial axis, and perhaps a weight, in each offset group.
void InferDeformable(Inference& node) {
  constexpr size_t kOffsets = 3;
  constexpr size_t kMask = 4;
  const auto& attributes = node.attributes<ConvAttributes>();
  const Filter filter(node.shape(1).dims(), attributes.filter_layout);
  node.Set(0, node.dtype(0), Forward(attributes, Image(node.shape(0), attributes.layout), filter));
  RequireElements(node, kBias, filter.outputs);
  const Image result(node.output().shape, attributes.layout);
  const Dim taps = Product(filter.spatial);
  const Dim coordinates = taps * std::ssize(filter.spatial);
  const Dim groups = Max(1, Image(node.shape(kOffsets), attributes.layout).channels / coordinates);
  RequireShape(node, kOffsets, result.With(groups * coordinates, result.spatial));
  RequireShape(node, kMask, result.With(groups * taps, result.spatial));
}

// It interpolates every tap of every channel before it multiplies.
Work DeformableWork(const NodeView& node) {
  constexpr double kInterpolationOps = 8;
  Work work = ForwardWork(node);
  const auto& sizes = std::get<form::Convolution>(work.form);
  const Dim readers = Max(1, sizes.output_channels / Max(sizes.groups, 1));
  work.vector_ops += kInterpolationOps * work.macs / static_cast<double>(readers);
  return work;
}

struct CausalAttributes {
  enum class Activation : uint8_t { kNone, kSilu, kSwish };

  int64_t dilation = 1;
  Activation activation = Activation::kNone;

  void Describe(Fields& field) {
    field("dilation", dilation);
    field("activation", activation, {"none", "silu", "swish"});
  }
};

// Depthwise along a sequence, whose last positions are its state for the next call.
void InferCausal(Inference& node) {
  const Shape& x = node.shape(0, 3, 3);
  const Dim taps = node.shape(1, 3, 3)[2];
  const int64_t dilation = node.attributes<CausalAttributes>().dilation;
  Require(taps > 0 && dilation > 0, "its window is empty");
  const Dims state{x[0], x[1], (taps - 1) * dilation};
  RequireShape(node, 1, {x[1], 1, taps});
  RequireElements(node, kBias, x[1]);
  RequireShape(node, 3, state);
  node.SetLike(0, 0);
  node.Set(1, node.dtype(0), state);
}

Work CausalWork(const NodeView& node) {
  const auto& attributes = node.attributes<CausalAttributes>();
  const Shape& x = node.shape(0);
  const int64_t taps = node.shape(1)[2];
  const auto results = static_cast<double>(x.elements());
  const ScalarFunction activation = attributes.activation == CausalAttributes::Activation::kNone
                                        ? ScalarFunction{0}
                                        : kSilu.scalar;
  return {.form = form::Convolution{.window = {.batch = x[0],
                                               .input = {1, 1, x[2]},
                                               .output = {1, 1, x[2]},
                                               .size = {1, 1, taps},
                                               .dilation = {1, 1, attributes.dilation}},
                                    .input_channels = x[1],
                                    .output_channels = x[1],
                                    .groups = Max(x[1], 1),
                                    .bias = node.has(kBias)},
          .macs = results * static_cast<double>(taps),
          .vector_ops = results * (node.has(kBias) + activation.ops),
          .special_ops = results * activation.special};
}

// A 1x1 convolution of a 1x1 image, which runs as a product.
void InferFullyConnected(Inference& node) {
  InferConv(node);
  const auto& attributes = node.attributes<ConvAttributes>();
  const Filter filter(node.shape(1).dims(), attributes.filter_layout);
  const Image image(node.shape(0), attributes.layout);
  Require(Product(filter.spatial) == 1 && Product(image.spatial) == 1 &&
              filter.inputs == image.channels,
          "its image and filter must be 1x1, in one group");
}

Work FullyConnectedWork(const NodeView& node) {
  const Filter filter(node.shape(1).dims(), node.attributes<ConvAttributes>().filter_layout);
  return ProductWork({.m = node.shape(0)[0],
                      .n = filter.outputs,
                      .k = filter.inputs,
                      .transpose_b = true,
                      .bias = node.has(kBias)});
}

constexpr Op Convolution(std::string_view name, Signature signature, void (*infer)(Inference&),
                         Work (*work)(const NodeView&)) {
  return {.name = name,
          .signature = signature,
          .traits = trait::kContracts,
          .defaults = Defaults<ConvAttributes>,
          .infer = infer,
          .work = work};
}

constexpr Op kOps[] = {
    Convolution("conv", "x w bias? y_zero_point?:aux quantization?...:aux", InferConv, ForwardWork),
    Convolution("fully_connected", "x w bias?", InferFullyConnected, FullyConnectedWork),
    Convolution("conv_transpose", "x w bias? result_shape?:host", InferConvTranspose,
                TransposedWork),
    Convolution("conv_filter_gradient", "x gradient filter_shape:host", InferFilterGradient,
                FilterGradientWork),
    Convolution("deform_conv", "x w bias? offsets:aux mask?:aux", InferDeformable, DeformableWork),
    {.name = "causal_conv",
     .signature = "x w bias? past_state?:state",
     .results = 2,
     .traits = trait::kContracts,
     .defaults = Defaults<CausalAttributes>,
     .infer = InferCausal,
     .work = CausalWork},
};

}  // namespace

Filter::Filter(absl::Span<const Dim> dims, FilterLayout layout) {
  const size_t other_axes = layout == FilterLayout::kOihwVectI ? 3 : 2;
  if (dims.size() <= other_axes)
    Fail("{} is not a filter: it needs channel and spatial axes", ToString(dims));
  const size_t rank = dims.size() - other_axes;
  const auto set = [&](Dim o, Dim i, size_t first_spatial) {
    outputs = o;
    inputs = i;
    spatial = dims.subspan(first_spatial, rank);
  };
  switch (layout) {
    case FilterLayout::kOihw:
      set(dims[0], dims[1], 2);
      break;
    case FilterLayout::kHwio:
      set(dims.back(), dims[rank], 0);
      break;
    case FilterLayout::kOhwi:
      set(dims[0], dims.back(), 1);
      break;
    case FilterLayout::kIhwo:
      set(dims.back(), dims[0], 1);
      break;
    case FilterLayout::kHwcm:
      set(dims[rank] * dims.back(), 1, 0);
      break;
    case FilterLayout::kOihwVectI:
      set(dims[0], dims[1] * dims.back(), 2);
      break;
  }
}

constinit const Op& kConv = Named(kOps, "conv");
constinit const Op& kConvFilterGradient = Named(kOps, "conv_filter_gradient");
constinit const Op& kConvTranspose = Named(kOps, "conv_transpose");
constinit const Op& kFullyConnected = Named(kOps, "fully_connected");

std::span<const Op> ConvolutionOps() { return kOps; }

}  // namespace graphcost::ops
