// Ops that copy elements to other positions, in patterns that strides cannot express.

#include "costmodel/ops/rearranging.h"

#include <algorithm>

#include "costmodel/ops/common.h"
#include "costmodel/ops/window.h"

namespace graphcost::ops {
namespace {

struct BlockAttributes {
  int64_t blocksize = 0;
  ImageLayout layout = ImageLayout::kNchw;

  void Describe(Fields& field) {
    field("blocksize", blocksize);
    DescribeLayout(field, layout);
  }
};

Dim DivideExactly(Dim size, Dim parts) {
  Require(parts > 0 && size % parts == 0, "a size of {} does not divide into {} parts", size,
          parts);
  return size / parts;
}

template <bool to_space>
void InferBlocks(Inference& node) {
  const auto& attributes = node.attributes<BlockAttributes>();
  const Dim block = attributes.blocksize;
  Require(block > 0, "attribute 'blocksize' must be positive");
  const Image image(node.shape(0), attributes.layout);
  Dim channels = image.channels;
  Dims spatial;
  for (const Dim size : image.spatial) {
    spatial.push_back(to_space ? size * block : DivideExactly(size, block));
    channels = to_space ? DivideExactly(channels, block) : channels * block;
  }
  node.Set(0, node.dtype(0), image.With(channels, spatial));
}

// The blocks are on the axes after the batch. `margins` has a pair for each: padding that is added
// first on the way to the batch, or cropped last on the way back.
template <bool to_space>
void InferBatchBlocks(Inference& node) {
  Dims dims = node.shape(0).ToDims();
  const Dims blocks = node.ints(1);
  const Dims margins = node.ints(2);
  Require(blocks.size() < dims.size(), "the blocks {} do not suit {}", blocks, dims);
  RequireElements(node, 2, 2 * std::ssize(blocks));
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Dim margin = margins.empty() ? Dim(0) : margins[2 * i] + margins[2 * i + 1];
    Dim& size = dims[i + 1];
    size = to_space ? size * blocks[i] - margin : DivideExactly(size + margin, blocks[i]);
    dims[0] = to_space ? DivideExactly(dims[0], blocks[i]) : dims[0] * blocks[i];
  }
  node.Set(0, node.dtype(0), dims);
}

void InferReverse(Inference& node) {
  [[maybe_unused]] const AxisSet axes(node.ints(1), node.shape(0).rank());
  node.SetLike(0, 0);
}

void FoldReverse(Folding& node) {
  const Shape& shape = node.shape(0);
  const AxisSet axes(node.ints(1), shape.rank());
  Ints strides = DenseStrides(shape);
  int64_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!axes.contains(axis)) continue;
    offset += (shape[axis].size() - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  CopyStrided(node.value(0), strides, offset, shape.dims(), node.Result());
}

struct SequenceAxes {
  int64_t batch_axis = 1;
  int64_t time_axis = 0;

  void Describe(Fields& field) {
    field("batch_axis", batch_axis);
    field("time_axis", time_axis);
  }
};

void InferReverseSequence(Inference& node) {
  const auto& attributes = node.attributes<SequenceAxes>();
  const Shape& shape = node.shape(0);
  [[maybe_unused]] const AxisSet axes({attributes.batch_axis, attributes.time_axis}, shape.rank());
  RequireElements(node, 1, shape[shape.Axis(attributes.batch_axis)]);
  node.SetLike(0, 0);
}

struct TriangleAttributes {
  bool upper = true;

  void Describe(Fields& field) { field("upper", upper); }
};

void InferTriangle(Inference& node) {
  RequireElements(node, 1, 1);
  node.Set(0, node.dtype(0), node.shape(0, 2, kMaxRank));
}

void InferCenterCropPad(Inference& node) {
  Dims dims = node.shape(0).ToDims();
  const Dims sizes = node.ints(1);
  const Dims axes = node.ints(2);
  RequireElements(node, 1, std::ssize(axes.empty() ? dims : axes));
  for (size_t i = 0; i < sizes.size(); ++i) {
    dims[axes.empty() ? i : node.shape(0).Axis(axes[i])] = sizes[i];
  }
  node.Set(0, node.dtype(0), dims);
}

void InferCol2Im(Inference& node) {
  const Shape& columns = node.shape(0, 3, 3);
  const Dims image = node.ints(1);
  const Dims block = node.ints(2);
  const Dim blocks = Product(Slide(node.attributes<WindowAttributes>(), image, block));
  Require(columns[2] == blocks, "the image has {} blocks, but there are {} columns", blocks,
          columns[2]);
  Dims dims{columns[0], DivideExactly(columns[1], Product(block))};
  dims.insert(dims.end(), image.begin(), image.end());
  node.Set(0, node.dtype(0), dims);
}

Work Col2ImWork(const NodeView& node) {
  Work work = CopyWork(node);
  work.vector_ops = static_cast<double>(node.input(0).elements());
  return work;
}

constexpr Op Rearrangement(std::string_view name, Signature signature, void (*infer)(Inference&),
                           const Attributes& (*defaults)() = Defaults<NoAttributes>,
                           void (*fold)(Folding&) = nullptr) {
  return {.name = name,
          .signature = signature,
          .traits = trait::kRearranges,
          .defaults = defaults,
          .infer = infer,
          .fold = fold,
          .work = CopyWork};
}

constexpr Op kOps[] = {
    Rearrangement("depth_to_space", "x", InferBlocks<true>, Defaults<BlockAttributes>),
    Rearrangement("space_to_depth", "x", InferBlocks<false>, Defaults<BlockAttributes>),
    Rearrangement("batch_to_space", "x blocks:host margins?:host", InferBatchBlocks<true>),
    Rearrangement("space_to_batch", "x blocks:host margins?:host", InferBatchBlocks<false>),
    Rearrangement("reverse", "x axes:host", InferReverse, Defaults<NoAttributes>, FoldReverse),
    Rearrangement("reverse_sequence", "x lengths:aux", InferReverseSequence,
                  Defaults<SequenceAxes>),
    Rearrangement("roll", "x shifts:host axes?:host", InferLikeInput),
    {.name = "triangle",
     .signature = "x k?:host",
     .defaults = Defaults<TriangleAttributes>,
     .infer = InferTriangle,
     .work = CopyWork},
    {.name = "center_crop_pad",
     .signature = "x sizes:host axes?:host",
     .traits = trait::kSelects,
     .infer = InferCenterCropPad,
     .work = CopyWork},
    {.name = "col2im",
     .signature = "x image_shape:host block_shape:host",
     .defaults = Defaults<WindowAttributes>,
     .infer = InferCol2Im,
     .work = Col2ImWork},
};

}  // namespace

std::span<const Op> RearrangingOps() { return kOps; }

}  // namespace graphcost::ops
