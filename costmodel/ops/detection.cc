// Ops that choose elements by their values, and pools over regions of interest.

#include "costmodel/ops/detection.h"

#include <algorithm>
#include <cmath>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

using Kind = form::Reduction::Kind;

struct TopKAttributes {
  int64_t axis = -1;
  bool largest = true;
  std::optional<DType> index_dtype;

  void Describe(Fields& field) {
    field("axis", axis);
    field("largest", largest);
    field("index_dtype", index_dtype);
  }
};

int TopKAxis(const NodeView& node) {
  return node.shape(0).Axis(node.attributes<TopKAttributes>().axis);
}

// Without k, it sorts.
void InferTopK(Inference& node) {
  Dims dims = node.shape(0).ToDims();
  Dim& size = dims[TopKAxis(node)];
  if (node.has(1)) {
    const Dim k = node.input(1).has_value() ? node.scalar(1).integer() : node.DataDependent(size);
    Require(k <= size, "k is {}, but the axis has {} elements", k, size);
    size = k;
  }
  node.Set(0, node.dtype(0), dims);
  node.Set(1, node.attributes<TopKAttributes>().index_dtype.value_or(DType::kI64), dims);
}

double ComparisonsToKeep(int64_t count) { return 1 + std::log2(std::max<int64_t>(count, 1)); }

Work TopKWork(const NodeView& node) {
  const int axis = TopKAxis(node);
  return ReductionWork(Kind::kSort, node.shape(0), AxisSet::Range(axis, axis + 1),
                       ComparisonsToKeep(node.output().shape[axis]));
}

// Of the first `limit` elements of an operand: exact if its value is known.
Dim CountTrue(const Inference& node, size_t slot, int64_t limit) {
  limit = std::min(limit, node.input(slot).elements());
  if (!node.input(slot).has_value()) return node.DataDependent(limit);
  const std::span<const Scalar> elements = node.value(slot).first(limit);
  return {std::ranges::count_if(elements, &Scalar::truth),
          std::ranges::any_of(elements, &Scalar::dynamic)};
}

void InferNonZero(Inference& node) {
  node.Set(0, DType::kI64, {node.shape(0).rank(), CountTrue(node, 0, kMaxElements)});
}

void FoldNonZero(Folding& node) {
  const Shape& shape = node.shape(0);
  const Ints strides = DenseStrides(shape);
  auto next = node.Result().begin();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    for (int64_t index = 0; index < shape.elements(); ++index) {
      if (node.value(0)[index].truth()) *next++ = Scalar::Int(index / strides[axis] % shape[axis]);
    }
  }
}

Work CompactionWork(const NodeView& node) {
  return ReductionWork(Kind::kScan, node.shape(0), AxisSet::Range(0, node.shape(0).rank()), 2);
}

// Along an optional axis, or else along the flattened tensor.
struct Lines {
  Lines(const NodeView& node, size_t axis_slot) : dims(node.shape(0).ToDims()) {
    if (node.has(axis_slot)) {
      axis = node.shape(0).Axis(node.scalar(axis_slot).integer());
    } else {
      dims = {Product(dims)};
    }
  }

  Dim& size() { return dims[axis]; }

  Dims dims;
  int axis = 0;
};

void InferCompress(Inference& node) {
  Lines lines(node, 2);
  lines.size() = CountTrue(node, 1, lines.size());
  node.Set(0, node.dtype(0), lines.dims);
}

void InferUnique(Inference& node) {
  Lines lines(node, 1);
  node.Set(2, DType::kI64, {lines.size()});
  lines.size() = node.DataDependent(lines.size());
  node.Set(0, node.dtype(0), lines.dims);
  node.Set(1, DType::kI64, {lines.size()});
  node.Set(3, DType::kI64, {lines.size()});
}

Work UniqueWork(const NodeView& node) {
  return ReductionWork(Kind::kSort, node.shape(0), AxisSet::Range(0, node.shape(0).rank()),
                       ComparisonsToKeep(Lines(node, 1).size()));
}

void InferSuppression(Inference& node) {
  constexpr size_t kMostPerClass = 2;
  const Shape& scores = node.shape(1, 3, 3);
  RequireShape(node, 0, {scores[0], scores[2], 4});
  Dim kept = node.has(kMostPerClass) ? scores[2] : Dim(0);
  if (node.has(kMostPerClass) && node.input(kMostPerClass).has_value()) {
    kept = Max(0, Min(kept, node.scalar(kMostPerClass).integer()));
  }
  node.Set(0, DType::kI64, {node.DataDependent(scores[0] * scores[1] * kept), 3});
}

// It sorts each class's boxes, and compares each that it keeps with those after it.
Work SuppressionWork(const NodeView& node) {
  constexpr double kOverlapOps = 14;
  const Shape& scores = node.shape(1);
  Work work =
      ReductionWork(Kind::kSort, scores, AxisSet::Range(2, 3), ComparisonsToKeep(scores[2]));
  work.vector_ops += kOverlapOps * static_cast<double>(node.output().shape[0]) *
                     static_cast<double>(scores[2]) / 2;
  return work;
}

struct RoiAlignAttributes {
  int64_t output_height = 1;
  int64_t output_width = 1;
  int64_t sampling_ratio =
      0;  // Samples along each side of a bin. 0 leaves it to the region's size.

  void Describe(Fields& field) {
    field("output_height", output_height);
    field("output_width", output_width);
    field("sampling_ratio", sampling_ratio);
  }
};

void SetRegions(Inference& node, int coordinates, Dim height, Dim width) {
  const Dim regions = node.shape(1, 2, 2)[0];
  RequireShape(node, 1, {regions, coordinates});
  node.Set(0, node.dtype(0), {regions, node.shape(0, 4, 4)[1], height, width});
}

void InferRoiAlign(Inference& node) {
  const auto& attributes = node.attributes<RoiAlignAttributes>();
  SetRegions(node, 4, attributes.output_height, attributes.output_width);
  RequireElements(node, 2, node.shape(1)[0]);
}

void InferRoiPool(Inference& node) {
  RequireElements(node, 2, 2);
  SetRegions(node, 5, node.ints(2)[0], node.ints(2)[1]);
}

// Where the data decide it. Feature pyramids choose the level at which a bin is about this wide.
constexpr double kUsualBinSide = 2;

Work RegionWork(const NodeView& node, double bin_side) {
  Work work = CopyWork(node);
  work.vector_ops =
      static_cast<double>(node.output().elements()) * bin_side * bin_side * node.op().scalar.ops;
  return work;
}

Work RoiAlignWork(const NodeView& node) {
  const int64_t samples = node.attributes<RoiAlignAttributes>().sampling_ratio;
  return RegionWork(node, samples > 0 ? static_cast<double>(samples) : kUsualBinSide);
}
Work RoiPoolWork(const NodeView& node) { return RegionWork(node, kUsualBinSide); }

constexpr Op kOps[] = {
    {.name = "top_k",
     .signature = "x k?:host",
     .results = 2,
     .defaults = Defaults<TopKAttributes>,
     .infer = InferTopK,
     .work = TopKWork},
    {.name = "nonzero",
     .signature = "x:aux",
     .traits = trait::kDataDependent,
     .infer = InferNonZero,
     .fold = FoldNonZero,
     .work = CompactionWork},
    {.name = "compress",
     .signature = "x condition:aux axis?:host",
     .traits = trait::kDataDependent,
     .infer = InferCompress,
     .work = CompactionWork},
    {.name = "unique",
     .signature = "x axis?:host",
     .results = 4,
     .traits = trait::kDataDependent,
     .infer = InferUnique,
     .work = UniqueWork},
    {.name = "non_max_suppression",
     .signature = "boxes:aux scores:aux most_per_class?:host iou_threshold?:host "
                  "score_threshold?:host",
     .traits = trait::kDataDependent,
     .infer = InferSuppression,
     .work = SuppressionWork},
    {.name = "roi_align",
     .signature = "x regions:aux batch_indices?:aux",
     .defaults = Defaults<RoiAlignAttributes>,
     .infer = InferRoiAlign,
     .work = RoiAlignWork,
     .scalar = {8}},
    {.name = "roi_pool",
     .signature = "x regions:aux pooled_shape:host",
     .infer = InferRoiPool,
     .work = RoiPoolWork},
};

}  // namespace

std::span<const Op> DetectionOps() { return kOps; }

}  // namespace graphcost::ops
