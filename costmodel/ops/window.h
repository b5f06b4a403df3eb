#pragma once

#include <cstdint>

#include "costmodel/ops/node_view.h"

// Images, and the windows that convolutions and pools slide over them.

namespace graphcost::ops {

// The order of an image's axes, for any number of spatial ones. kNchwVectC is [N, C/v, H, W, v].
enum class ImageLayout : uint8_t { kNchw, kNhwc, kNchwVectC };

inline void DescribeLayout(Fields& field, ImageLayout& layout) {
  field("layout", layout, {"nchw", "nhwc", "nchw_vect_c"});
}

// An image's sizes, whatever their order.
struct Image {
  Image(const Shape& shape, ImageLayout layout);

  // The shape of an image with these sizes in the same layout.
  Dims With(Dim new_channels, absl::Span<const Dim> new_spatial) const;
  int channel_axis() const {
    return layout == ImageLayout::kNhwc ? 1 + static_cast<int>(spatial.size()) : 1;
  }
  int first_spatial_axis() const { return layout == ImageLayout::kNhwc ? 1 : 2; }

  ImageLayout layout;
  Dim batch;
  Dim channels;
  absl::Span<const Dim> spatial;
  Dim lanes = 1;  // The v of kNchwVectC.
};

// The lists have an entry for each spatial axis, or are empty for their default.
struct WindowAttributes {
  enum class AutoPad : uint8_t { kExplicit, kValid, kSameUpper, kSameLower };

  ImageLayout layout = ImageLayout::kNchw;
  Ints strides;
  Ints dilations;
  Ints pads;  // All starts, then all ends.
  AutoPad auto_pad = AutoPad::kExplicit;

  void Describe(Fields& field) {
    DescribeLayout(field, layout);
    field("strides", strides);
    field("dilations", dilations);
    field("pads", pads);
    field("auto_pad", auto_pad, {"notset", "valid", "same_upper", "same_lower"});
  }

  bool same() const { return auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower; }
  Dim stride(size_t axis) const { return strides.empty() ? 1 : strides[axis]; }
  Dim dilation(size_t axis) const { return dilations.empty() ? 1 : dilations[axis]; }
  // Explicit padding alone.
  Dim pad_before(size_t axis) const {
    return pads.empty() || auto_pad != AutoPad::kExplicit ? 0 : pads[axis];
  }
  Dim pad_after(size_t axis) const { return pad_before(pads.size() / 2 + axis); }
  // How many input positions a window of this size spans.
  Dim reach(size_t axis, Dim size) const { return (size - 1) * dilation(axis) + 1; }

  // Refuses lists that do not suit a window of this size.
  void Validate(absl::Span<const Dim> size, size_t spatial_rank) const;
};

// The window of a convolution or a pool, or null for any other node.
const WindowAttributes* WindowOf(const Node& node);

// The number of window positions on each axis. With `round_up`, a last window may overhang.
Dims Slide(const WindowAttributes& window, absl::Span<const Dim> input, absl::Span<const Dim> size,
           bool round_up = false);

form::Window WindowForm(const WindowAttributes& window, const Image& input, const Image& output,
                        absl::Span<const Dim> size);

}  // namespace graphcost::ops
