#include "costmodel/transforms/bind/open_axes.h"

#include <algorithm>

#include "costmodel/ops/convolution.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/identities.h"
#include "costmodel/ops/product.h"

namespace graphcost {
namespace {

// What is known of a layer's weights before binding. An open size is 1.
Dims WeightsOf(const Graph& source, const Node& layer) {
  const Tensor& weights = source[BehindIdentities(source, layer.input(1))];
  if (weights.stored() || weights.declared == nullptr) return weights.shape.ToDims();
  Dims dims;
  for (const Declaration::Axis& axis : weights.declared->axes)
    dims.push_back(axis.open() ? 1 : axis.size);
  return dims;
}

// The smallest image that the filter fits in, or nothing if the layouts do not tell.
Dims SmallestImage(const ops::ConvAttributes& attributes, const Dims& weights) {
  using ops::FilterLayout;
  if (weights.size() < 3 || attributes.layout == ops::ImageLayout::kNchwVectC ||
      attributes.filter_layout == FilterLayout::kOihwVectI)
    return {};
  const ops::Filter filter(weights, attributes.filter_layout);
  const Dim channels = attributes.filter_layout == FilterLayout::kHwcm
                           ? weights[weights.size() - 2]
                           : filter.inputs * Max(attributes.group, 1);
  const bool pads = attributes.same() ||
                    std::ranges::any_of(attributes.pads, [](int64_t pad) { return pad > 0; });
  Dims dims{1};
  for (const Dim taps : filter.spatial) dims.push_back(pads ? Dim(1) : taps);
  dims.insert(attributes.layout == ops::ImageLayout::kNhwc ? dims.end() : dims.begin() + 1,
              channels);
  return dims;
}

Dims SmallestMatrix(const ops::MatMulAttributes& attributes, const Dims& weights, size_t rank) {
  if (weights.size() < 2) return {};
  Dims dims(std::max<size_t>(rank, 2), 1);
  dims[dims.size() - (attributes.transpose_a ? 2 : 1)] =
      weights[weights.size() - (attributes.transpose_b ? 1 : 2)];
  return dims;
}

Dims SmallestOperand(const Graph& source, const Tensor& input) {
  for (const Use* use = input.first_use; use != nullptr; use = use->next) {
    const Node& layer = source[ops::Components(source, use->user).front()];
    if (!layer.input(0) || &source[layer.input(0)] != &input) continue;
    if (layer.Is(ops::kConv))
      return SmallestImage(layer.As<ops::ConvAttributes>(), WeightsOf(source, layer));
    if (layer.Is(ops::kMatMul)) {
      return SmallestMatrix(layer.As<ops::MatMulAttributes>(), WeightsOf(source, layer),
                            input.declared->axes.size());
    }
  }
  return {};
}

}  // namespace

void SuitOpenAxesToLayer(const Graph& source, const Tensor& input, Dims& dims) {
  const Dims smallest = SmallestOperand(source, input);
  if (!input.declared->ranked) dims.resize(smallest.size(), Dim(1, true));
  if (smallest.size() != dims.size()) return;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool guessed = !input.declared->ranked || (input.declared->axes[axis].open() &&
                                                     input.declared->axes[axis].name.empty());
    if (guessed && smallest[axis] > dims[axis]) dims[axis] = Dim(smallest[axis].size(), true);
  }
}

}  // namespace graphcost
