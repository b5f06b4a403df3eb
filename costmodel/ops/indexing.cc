// Ops that read or write at positions that another tensor gives.

#include "costmodel/ops/indexing.h"

#include <algorithm>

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

int GatherAxis(const NodeView& node) {
  return node.shape(0).Axis(node.attributes<GatherAttributes>().axis);
}

void InferGather(Inference& node) {
  const Shape& table = node.shape(0);
  const Shape& indices = node.shape(1);
  const int axis = GatherAxis(node);
  const int64_t shared = node.attributes<GatherAttributes>().batch_dims;
  Require(shared >= 0 && shared <= std::min(axis, indices.rank()), "batch_dims {} is out of range",
          shared);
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
  Require(rows * picks * width == std::ssize(result), "the batch axes of {} and {} differ", table,
          node.shape(1));
  auto next = result.begin();
  for (int64_t row = 0; row < rows; ++row) {
    for (const Scalar entry : node.value(1).subspan(row / (rows / batches) * picks, picks)) {
      const int64_t index = entry.integer();
      Require(index >= -size && index < size, "index {} is out of range for a size of {}", index,
              size);
      const int64_t start = (row * size + (index < 0 ? index + size : index)) * width;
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

constexpr Op kOps[] = {
    {.name = "gather",
     .signature = "x indices:aux",
     .traits = trait::kSelects,
     .defaults = Defaults<GatherAttributes>,
     .infer = InferGather,
     .fold = FoldGather,
     .work = GatherWork,
     .view = ViewSelected},
};

}  // namespace

constinit const Op& kGather = Named(kOps, "gather");

std::span<const Op> IndexingOps() { return kOps; }

}  // namespace graphcost::ops
