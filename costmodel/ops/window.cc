#include "costmodel/ops/window.h"

#include <algorithm>

#include "costmodel/ops/convolution.h"
#include "costmodel/ops/pooling.h"

namespace graphcost::ops {
namespace {

template <typename Sizes>
form::Extent ToExtent(const Sizes& sizes) {
  form::Extent extent{1, 1, 1};
  int slot = 3 - static_cast<int>(sizes.size());
  for (const Dim size : sizes) {
    int64_t& entry = extent[std::max(slot++, 0)];
    entry = entry * size;
  }
  return extent;
}

}  // namespace

Image::Image(const Shape& shape, ImageLayout layout) : layout(layout) {
  const int other_axes = layout == ImageLayout::kNchwVectC ? 3 : 2;
  Require(shape.rank() > other_axes, "{} is not an image: it needs batch, channel and spatial axes",
          shape);
  if (layout == ImageLayout::kNchwVectC) lanes = shape.back();
  spatial = shape.dims().subspan(first_spatial_axis(), shape.rank() - other_axes);
  batch = shape[0];
  channels = shape[channel_axis()] * lanes;
}

Dims Image::With(Dim new_channels, absl::Span<const Dim> new_spatial) const {
  Dims dims{batch};
  if (layout == ImageLayout::kNchw) dims.push_back(new_channels);
  if (layout == ImageLayout::kNchwVectC) dims.push_back(CeilDiv(new_channels, lanes));
  for (const Dim size : new_spatial) dims.push_back(size);
  if (layout != ImageLayout::kNchw)
    dims.push_back(layout == ImageLayout::kNhwc ? new_channels : lanes);
  return dims;
}

void WindowAttributes::Validate(absl::Span<const Dim> size, size_t spatial_rank) const {
  Require(size.size() == spatial_rank, "the window has {} axes, but the image has {}", size.size(),
          spatial_rank);
  Require(std::ranges::all_of(size, [](Dim extent) { return extent > 0; }), "the window is empty");
  const auto check = [](std::string_view name, const Ints& list, size_t length, int64_t least) {
    Require(list.empty() || list.size() == length, "attribute '{}' has {} entries, but needs {}",
            name, list.size(), length);
    for (const int64_t entry : list) {
      Require(entry >= least && entry <= INT32_MAX,
              "attribute '{}' holds {}, which is out of range", name, entry);
    }
  };
  check("strides", strides, spatial_rank, 1);
  check("dilations", dilations, spatial_rank, 1);
  check("pads", pads, 2 * spatial_rank, 0);
}

const WindowAttributes* WindowOf(const Node& node) {
  if (node.op->defaults == Defaults<ConvAttributes>) return &node.As<ConvAttributes>();
  return node.op->defaults == Defaults<PoolAttributes> ? &node.As<PoolAttributes>() : nullptr;
}

Dims Slide(const WindowAttributes& window, absl::Span<const Dim> input, absl::Span<const Dim> size,
           bool round_up) {
  window.Validate(size, input.size());
  Dims positions;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Dim stride = window.stride(axis);
    if (window.same()) {
      positions.push_back(CeilDiv(input[axis], stride));
      continue;
    }
    const Dim end_of_input = window.pad_before(axis) + input[axis];
    const Dim slack = end_of_input + window.pad_after(axis) - window.reach(axis, size[axis]);
    if (slack < 0 && (!round_up || slack + stride <= 0)) {
      Fail("the window {} is larger than the padded image {}", ToString(size), ToString(input));
    }
    Dim steps = round_up ? CeilDiv(slack, stride) : slack / stride;
    if (round_up && steps * stride >= end_of_input) steps = steps - 1;
    positions.push_back(steps + 1);
  }
  return positions;
}

form::Window WindowForm(const WindowAttributes& window, const Image& input, const Image& output,
                        absl::Span<const Dim> size) {
  return {.batch = input.batch,
          .input = ToExtent(input.spatial),
          .output = ToExtent(output.spatial),
          .size = ToExtent(size),
          .stride = ToExtent(window.strides),
          .dilation = ToExtent(window.dilations)};
}

}  // namespace graphcost::ops
