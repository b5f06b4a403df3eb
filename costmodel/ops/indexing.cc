// Ops that read or write at positions that another tensor gives.

#include "costmodel/ops/indexing.h"

#include <algorithm>
#include <cmath>

#include "costmodel/ops/binary.h"
#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

struct GatherAttributes {
  int64_t axis = 0;
  int64_t batch_dims = 0;  // Leading axes that the table and the indices share.

  void Describe(Fields& field) {
    field("axis", axis);
    field("batch_dims", batch_dims);
  }
};

// An index may count from the end.
int64_t Position(Scalar entry, int64_t size) {
  const int64_t index = entry.integer();
  Require(index >= -size && index < size, "index {} is out of range for a size of {}", index, size);
  return index < 0 ? index + size : index;
}

int GatherAxis(const NodeView& node) {
  return node.shape(0).Axis(node.attributes<GatherAttributes>().axis);
}

void RequireSharedAxes(const NodeView& node, int64_t count) {
  for (int axis = 0; axis < count; ++axis) {
    Require(node.shape(0)[axis] == node.shape(1)[axis], "the batch axes of {} and {} differ",
            node.shape(0), node.shape(1));
  }
}

void InferGather(Inference& node) {
  const Shape& table = node.shape(0);
  const Shape& indices = node.shape(1);
  const int axis = GatherAxis(node);
  const int64_t shared = node.attributes<GatherAttributes>().batch_dims;
  Require(shared >= 0 && shared <= std::min(axis, indices.rank()), "batch_dims {} is out of range",
          shared);
  RequireSharedAxes(node, shared);
  Dims dims(table.begin(), table.begin() + axis);
  dims.insert(dims.end(), indices.begin() + shared, indices.end());
  dims.insert(dims.end(), table.begin() + axis + 1, table.end());
  node.Set(0, node.dtype(0), dims);
}

void FoldGather(Folding& node) {
  const std::span<Scalar> result = node.Result();
  if (result.empty()) return;
  const Shape& table = node.shape(0);
  const int axis = GatherAxis(node);
  const int64_t size = table[axis];
  const int64_t width = table.Product(axis + 1, table.rank());
  const int64_t rows = table.Product(0, axis);
  const int64_t batches =
      table.Product(0, static_cast<int>(node.attributes<GatherAttributes>().batch_dims));
  const int64_t picks = node.input(1).elements() / batches;
  auto next = result.begin();
  for (int64_t row = 0; row < rows; ++row) {
    for (const Scalar entry : node.value(1).subspan(row / (rows / batches) * picks, picks)) {
      const int64_t start = (row * size + Position(entry, size)) * width;
      next = std::ranges::copy(node.value(0).subspan(start, width), next).out;
    }
  }
}

// One constant index is how exporters write x[i].
bool ViewSelected(const NodeView& node, Ints& strides) {
  if (node.shape(1).rank() != 0 || !node.input(1).has_value()) return false;
  strides.erase(strides.begin() + GatherAxis(node));
  return true;
}

Work GatherWork(const NodeView& node) {
  const Shape& table = node.shape(0);
  return MovementWork(node.output().elements(), table.Product(GatherAxis(node) + 1, table.rank()));
}

// For gather_elements and scatter_elements: each index replaces one coordinate of its own position.
int ElementAxis(const NodeView& node, int64_t axis) {
  const int rank = node.shape(0).rank();
  return node.shape(1, rank, rank).Axis(axis);
}

int64_t OffsetOfElement(const NodeView& node, int indexed_axis, int64_t index) {
  const Shape& table = node.shape(0);
  const Ints strides = DenseStrides(node.shape(1));
  int64_t offset = 0;
  for (int axis = 0; axis < table.rank(); ++axis) {
    const Scalar own = Scalar::Int(index / strides[axis] % node.shape(1)[axis]);
    offset = offset * table[axis] +
             Position(axis == indexed_axis ? node.value(1)[index] : own, table[axis]);
  }
  return offset;
}

void InferGatherElements(Inference& node) {
  ElementAxis(node, node.attributes<GatherAttributes>().axis);
  node.Set(0, node.dtype(0), node.shape(1));
}

void FoldGatherElements(Folding& node) {
  const int axis = GatherAxis(node);
  int64_t index = 0;
  for (Scalar& element : node.Result()) {
    element = node.value(0)[OffsetOfElement(node, axis, index++)];
  }
}

// For gather_nd and scatter_nd: the last axis of the indices holds the coordinates of a slice.
class Slices {
 public:
  Slices(const NodeView& node, int64_t batch_dims) : node_(node) {
    const Shape& table = node.shape(0);
    const Shape& indices = node.shape(1, 1, kMaxRank);
    Require(batch_dims >= 0 && batch_dims < indices.rank() && indices.back() > 0 &&
                indices.back() <= table.rank() - batch_dims,
            "the indices {} do not suit {}", indices, table);
    first_ = static_cast<int>(batch_dims);
    last_ = first_ + static_cast<int>(indices.back());
  }

  // Of all the slices together.
  Dims Stacked() const {
    Dims dims(node_.shape(1).begin(), node_.shape(1).end() - 1);
    dims.insert(dims.end(), node_.shape(0).begin() + last_, node_.shape(0).end());
    return dims;
  }
  int64_t width() const { return node_.shape(0).Product(last_, node_.shape(0).rank()); }

  // Where an element of Stacked() lies in the table.
  int64_t OffsetOf(int64_t index) const {
    const int64_t slice = index / width();
    int64_t offset = slice / node_.shape(1).Product(first_, node_.shape(1).rank() - 1);
    const Scalar* coordinate = &node_.value(1)[slice * (last_ - first_)];
    for (const int64_t size : node_.shape(0).Axes(first_, last_)) {
      offset = offset * size + Position(*coordinate++, size);
    }
    return offset * width() + index % width();
  }

 private:
  const NodeView& node_;
  int first_;
  int last_;
};

Slices Gathered(const NodeView& node) {
  return {node, node.attributes<GatherAttributes>().batch_dims};
}

void InferGatherNd(Inference& node) {
  node.Set(0, node.dtype(0), Gathered(node).Stacked());
  RequireSharedAxes(node, node.attributes<GatherAttributes>().batch_dims);
}

void FoldGatherNd(Folding& node) {
  const Slices slices = Gathered(node);
  int64_t index = 0;
  for (Scalar& element : node.Result()) element = node.value(0)[slices.OffsetOf(index++)];
}

Work GatherNdWork(const NodeView& node) {
  return MovementWork(node.output().elements(), Gathered(node).width());
}

struct ScatterAttributes {
  enum class Reduction : uint8_t { kNone, kAdd, kMul, kMax, kMin, kMean };

  int64_t axis = 0;
  Reduction reduction = Reduction::kNone;

  void Describe(Fields& field) {
    field("axis", axis);
    field("reduction", reduction, {"none", "add", "mul", "max", "min", "mean"});
  }
};

void InferScatterElements(Inference& node) {
  ElementAxis(node, node.attributes<ScatterAttributes>().axis);
  RequireShape(node, 2, node.shape(1).dims());
  node.SetLike(0, 0);
}

void InferScatterNd(Inference& node) {
  RequireElements(node, 2, Product(Slices(node, 0).Stacked()));
  node.SetLike(0, 0);
}

template <typename OffsetOf>
void FoldScatter(Folding& node, OffsetOf offset_of) {
  const auto reduction = node.attributes<ScatterAttributes>().reduction;
  const Op* const combiners[] = {nullptr, &kAdd, &kMul, &kMax, &kMin, &kAdd};
  const Op* combine = combiners[static_cast<int>(reduction)];
  const std::span<Scalar> result = node.Result();
  std::ranges::copy(node.value(0), result.begin());
  Ints terms(result.size(), 1);
  int64_t index = 0;
  for (const Scalar update : node.value(2)) {
    const int64_t offset = offset_of(index++);
    const std::array pair = {result[offset], update};
    result[offset] =
        (combine != nullptr ? combine->scalar.evaluate(pair) : update).As(node.dtype(0));
    ++terms[offset];
  }
  if (reduction != ScatterAttributes::Reduction::kMean) return;
  for (size_t i = 0; i < result.size(); ++i) {
    const double mean = result[i].real() / static_cast<double>(terms[i]);
    result[i] = Scalar::Real(IsFloat(node.dtype(0)) ? mean : std::floor(mean), result[i].dynamic())
                    .As(node.dtype(0));
  }
}

void FoldScatterElements(Folding& node) {
  const int axis = ElementAxis(node, node.attributes<ScatterAttributes>().axis);
  FoldScatter(node, [&](int64_t index) { return OffsetOfElement(node, axis, index); });
}

void FoldScatterNd(Folding& node) {
  const Slices slices(node, 0);
  FoldScatter(node, [&](int64_t index) { return slices.OffsetOf(index); });
}

// It copies the table, and then writes the updates into the copy.
Work ScatterWork(const NodeView& node) {
  const bool combines =
      node.attributes<ScatterAttributes>().reduction != ScatterAttributes::Reduction::kNone;
  const int64_t updates = node.input(2).elements();
  Work work = MovementWork(node.output().elements() + updates, node.shape(0).back());
  work.vector_ops = combines ? static_cast<double>(updates) : 0;
  return work;
}

struct CacheAttributes {
  int64_t axis = -2;

  void Describe(Fields& field) { field("axis", axis); }
};

int CacheAxis(const NodeView& node) {
  return node.shape(0).Axis(node.attributes<CacheAttributes>().axis);
}

void InferUpdateCache(Inference& node) {
  Dims dims = node.shape(0).ToDims();
  const int axis = CacheAxis(node);
  dims[axis] = Min(dims[axis], node.shape(1, node.shape(0).rank(), node.shape(0).rank())[axis]);
  RequireShape(node, 1, dims);
  RequireElements(node, 2, dims[0]);
  node.SetLike(0, 0);
}

Work UpdateCacheWork(const NodeView& node) {
  return MovementWork(node.input(1).elements(), CommonRun(node.shape(0), node.shape(1)));
}

struct OneHotAttributes {
  int64_t axis = -1;

  void Describe(Fields& field) { field("axis", axis); }
};

void InferOneHot(Inference& node) {
  RequireElements(node, 2, 2);
  Dims dims = node.shape(0).ToDims();
  const int axis =
      NormalizeAxis(node.attributes<OneHotAttributes>().axis, node.shape(0).rank() + 1);
  dims.insert(dims.begin() + axis, node.scalar(1).integer());
  node.Set(0, node.has(2) ? node.dtype(2) : DType::kF32, dims);
}

constexpr Op Gather(std::string_view name, void (*infer)(Inference&), void (*fold)(Folding&),
                    Work (*work)(const NodeView&), bool (*view)(const NodeView&, Ints&) = nullptr) {
  return {.name = name,
          .signature = "x indices:aux",
          .traits = trait::kSelects,
          .defaults = Defaults<GatherAttributes>,
          .infer = infer,
          .fold = fold,
          .work = work,
          .view = view};
}

constexpr Op Scatter(std::string_view name, void (*infer)(Inference&), void (*fold)(Folding&)) {
  return {.name = name,
          .signature = "x indices:aux updates",
          .defaults = Defaults<ScatterAttributes>,
          .infer = infer,
          .fold = fold,
          .work = ScatterWork};
}

constexpr Op kOps[] = {
    Gather("gather", InferGather, FoldGather, GatherWork, ViewSelected),
    Gather("gather_elements", InferGatherElements, FoldGatherElements, CopyWork),
    Gather("gather_nd", InferGatherNd, FoldGatherNd, GatherNdWork),
    Scatter("scatter_elements", InferScatterElements, FoldScatterElements),
    Scatter("scatter_nd", InferScatterNd, FoldScatterNd),
    {.name = "update_cache",
     .signature = "cache:state update positions?:aux",
     .traits = trait::kUpdatesInPlace,
     .defaults = Defaults<CacheAttributes>,
     .infer = InferUpdateCache,
     .work = UpdateCacheWork},
    {.name = "one_hot",
     .signature = "indices:aux depth:host values?:aux",
     .defaults = Defaults<OneHotAttributes>,
     .infer = InferOneHot,
     .work = ElementwiseWork},
};

}  // namespace

constinit const Op& kGather = Named(kOps, "gather");

std::span<const Op> IndexingOps() { return kOps; }

}  // namespace graphcost::ops
