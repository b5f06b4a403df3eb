#include "costmodel/ops/winograd.h"

#include "costmodel/ops/common.h"
#include "costmodel/ops/product.h"

namespace graphcost::ops {
namespace {

const Shape& Transformed(const NodeView& node) {
  const Shape& shape = node.shape(0, 4, 4);
  Require(shape[1] == kWinogradPositions, "{} is not a transformed image", shape);
  return shape;
}

void InferInput(Inference& node) {
  const auto& window = node.attributes<WindowAttributes>();
  const Image image(node.shape(0, 4, 4), window.layout);
  node.Set(0, node.dtype(0),
           {image.batch, kWinogradPositions, WinogradTiles(Slide(window, image.spatial, {3, 3})),
            image.channels});
}

void InferProduct(Inference& node) {
  const Shape& patches = Transformed(node);
  const Shape& weights = node.shape(1, 3, 3);
  Require(weights[0] == kWinogradPositions && weights[1] == patches[3],
          "the weights {} do not suit {}", weights, patches);
  node.Set(0, node.dtype(0), {patches[0], kWinogradPositions, patches[2], weights[2]});
}

void InferOutput(Inference& node) {
  const Shape& products = Transformed(node);
  const Dims size = node.ints(1);
  Require(size.size() == 2 && WinogradTiles(size) == products[2],
          "{} tiles do not cover an image of {}", products[2], size);
  RequireElements(node, 2, products[3]);
  const bool channels_last = node.attributes<WindowAttributes>().layout == ImageLayout::kNhwc;
  node.Set(0, node.dtype(0),
           channels_last ? Dims{products[0], size[0], size[1], products[3]}
                         : Dims{products[0], products[3], size[0], size[1]});
}

// Each transform is counted as two dense products of small matrices, for each tile and channel.
Work TransformWork(const Tensor& transformed, int64_t written, double ops_per_tile) {
  const int64_t tiles = transformed.elements() / kWinogradPositions;
  return {.form = form::Elementwise{.elements = written},
          .vector_ops = static_cast<double>(tiles) * ops_per_tile};
}

Work InputWork(const NodeView& node) {
  return TransformWork(node.output(), node.output().elements(), 2 * (6 * 6 * 6 + 6 * 6 * 6));
}

Work OutputWork(const NodeView& node) {
  Work work = TransformWork(node.input(0), node.output().elements(), 2 * (4 * 6 * 6 + 4 * 6 * 4));
  if (node.has(2)) work.vector_ops += static_cast<double>(node.output().elements());
  return work;
}

Work PositionProductsWork(const NodeView& node) {
  const Shape& patches = node.shape(0);
  return ProductWork({.batch = kWinogradPositions,
                      .m = patches[0] * patches[2],
                      .n = node.shape(1)[2],
                      .k = patches[3]});
}

constexpr Op kOps[] = {
    {.name = "winograd_input",
     .signature = "x",
     .defaults = Defaults<WindowAttributes>,
     .infer = InferInput,
     .work = InputWork},
    {.name = "winograd_product",
     .signature = "x w",
     .traits = trait::kContracts,
     .infer = InferProduct,
     .work = PositionProductsWork},
    {.name = "winograd_output",
     .signature = "x size:host bias?",
     .defaults = Defaults<WindowAttributes>,
     .infer = InferOutput,
     .work = OutputWork},
};

}  // namespace

constinit const Op& kWinogradInput = Named(kOps, "winograd_input");
constinit const Op& kWinogradOutput = Named(kOps, "winograd_output");
constinit const Op& kWinogradProduct = Named(kOps, "winograd_product");

std::span<const Op> WinogradOps() { return kOps; }

}  // namespace graphcost::ops
