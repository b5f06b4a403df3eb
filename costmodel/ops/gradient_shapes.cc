// The shape arithmetic that TensorFlow's gradients are written with. Binding folds all of it.

#include "costmodel/ops/gradient_shapes.h"

#include <algorithm>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

Dims BroadcastShape(const NodeView& node) { return Broadcast(node.ints(0), node.ints(1)); }

// The axes of the broadcast result over which the first operand's gradient is summed.
Dims BroadcastAxes(const NodeView& node) {
  const Dims own = node.ints(0);
  if (own == node.ints(1)) return {};
  const int64_t missing = std::ssize(BroadcastShape(node)) - std::ssize(own);
  Dims axes;
  for (int64_t axis = 0; axis < missing + std::ssize(own); ++axis) {
    if (axis < missing || own[axis - missing] == 1) axes.push_back(axis);
  }
  return axes;
}

Dims InvertedPermutation(const NodeView& node) {
  const Dims order = node.ints(0);
  const int rank = static_cast<int>(order.size());
  [[maybe_unused]] const AxisSet distinct(order, rank);
  Dims inverse(rank);
  for (int axis = 0; axis < rank; ++axis) inverse[NormalizeAxis(order[axis], rank)] = axis;
  return inverse;
}

// Where the part after one with this offset and shape starts, in their concatenation.
Dims NextOffset(const NodeView& node) {
  Dims offset = node.ints(0);
  RequireElements(node, 1, std::ssize(offset));
  const int axis = NormalizeAxis(node.scalar(2).integer(), static_cast<int>(offset.size()));
  offset[axis] = offset[axis] + node.ints(1)[axis];
  return offset;
}

// The first half of the operands hold the positions of the numbers in the second half.
Dims Stitched(const NodeView& node) {
  Require(node.input_count() % 2 == 0, "it needs as many lists of values as of positions");
  const size_t lists = node.input_count() / 2;
  Dims result;
  for (size_t list = 0; list < lists; ++list) {
    const Dims positions = node.ints(list);
    const Dims values = node.ints(lists + list);
    for (size_t i = 0; i < positions.size(); ++i) {
      if (values.size() != positions.size() || positions[i] < 0 || positions[i] >= kMaxRank) {
        throw UnknownValue("only shapes can be stitched before the graph runs");
      }
      result.resize(std::max<size_t>(result.size(), positions[i] + 1));
      result[positions[i]] = values[i];
    }
  }
  return result;
}

template <Dims (*compute)(const NodeView&)>
constexpr Op OnShapes(std::string_view name, Signature signature) {
  return {.name = name,
          .signature = signature,
          .infer = [](Inference& node) { node.Set(0, node.dtype(0), {std::ssize(compute(node))}); },
          .fold =
              [](Folding& node) {
                std::ranges::transform(compute(node), node.Result().begin(), Scalar::Int);
              },
          .work = CopyWork};
}

constexpr Op kOps[] = {
    OnShapes<BroadcastShape>("broadcast_shape", "a:host b:host"),
    OnShapes<BroadcastAxes>("broadcast_axes", "own:host other:host"),
    OnShapes<InvertedPermutation>("invert_permutation", "order:host"),
    OnShapes<NextOffset>("next_offset", "offset:host shape:host axis:host"),
    OnShapes<Stitched>("stitch", "lists...:host"),
};

}  // namespace

std::span<const Op> GradientShapeOps() { return kOps; }

}  // namespace graphcost::ops
