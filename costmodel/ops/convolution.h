#pragma once

#include <span>

#include "costmodel/ops/op.h"
#include "costmodel/ops/window.h"

namespace graphcost::ops {

// The order of a filter's axes. O and I are the output channels, and the input channels of one
// group, of the forward convolution: for a transposed one, of that which it is the gradient of.
// kHwcm is a depthwise filter with a multiplier, and kOihwVectI is [O, I/v, H, W, v].
enum class FilterLayout : uint8_t { kOihw, kHwio, kOhwi, kIhwo, kHwcm, kOihwVectI };

struct ConvAttributes : WindowAttributes {
  FilterLayout filter_layout = FilterLayout::kOihw;
  int64_t group = 0;  // 0 leaves it to the channel counts, and for a transposed one means 1.
  std::optional<DType> output_dtype;
  // Of transposed convolutions.
  Ints output_padding;
  Ints output_shape;

  void Describe(Fields& field) {
    WindowAttributes::Describe(field);
    field("filter_layout", filter_layout, {"oihw", "hwio", "ohwi", "ihwo", "hwcm", "oihw_vect_i"});
    field("group", group);
    field("output_dtype", output_dtype);
    field("output_padding", output_padding);
    field("output_shape", output_shape);
  }
};

// A filter's sizes, whatever their order.
struct Filter {
  Filter(absl::Span<const Dim> dims, FilterLayout layout);

  Dim outputs;
  Dim inputs;  // Of one group.
  absl::Span<const Dim> spatial;
};

extern const Op& kConv;
extern const Op& kConvFilterGradient;
extern const Op& kConvTranspose;
extern const Op& kFullyConnected;

std::span<const Op> ConvolutionOps();

}  // namespace graphcost::ops
