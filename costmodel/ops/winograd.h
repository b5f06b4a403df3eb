#pragma once

#include <span>

#include "costmodel/ops/op.h"
#include "costmodel/ops/window.h"

// A 3x3 convolution as Winograd's F(4x4, 3x3): each 6x6 patch of the image is transformed, its 36
// positions are multiplied separately, and the results become a 4x4 tile of the output.

namespace graphcost::ops {

inline constexpr int64_t kWinogradPositions = 36;

// The tiles that cover an output image.
inline Dim WinogradTiles(absl::Span<const Dim> output) {
  return CeilDiv(output[0], 4) * CeilDiv(output[1], 4);
}

// The transforms take WindowAttributes: the convolution's layout and padding.
extern const Op& kWinogradInput;    // An image to [batch, 36, tiles, channels].
extern const Op& kWinogradProduct;  // That, by weights of [36, channels, output channels].
extern const Op& kWinogradOutput;   // Back to an image of the given height and width.

std::span<const Op> WinogradOps();

}  // namespace graphcost::ops
