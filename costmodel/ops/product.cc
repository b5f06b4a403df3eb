#include "costmodel/ops/product.h"

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

constexpr size_t kBias = 2;
constexpr size_t kOutputZeroPoint = 3;

// An operand as a stack of matrices. A vector has no free axis.
struct Factor {
  Factor(const Shape& shape, bool contracts_last) : is_vector(shape.rank() == 1) {
    contracted = shape.back(is_vector || contracts_last ? 0 : 1);
    if (is_vector) return;
    free = shape.back(contracts_last ? 1 : 0);
    batch = shape.Axes(0, shape.rank() - 2);
  }

  bool is_vector;
  absl::Span<const Dim> batch;
  Dim free = 1;
  Dim contracted;
};

Factor Left(const NodeView& node) {
  return {node.shape(0, 1, kMaxRank), !node.attributes<MatMulAttributes>().transpose_a};
}
Factor Right(const NodeView& node) {
  return {node.shape(1, 1, kMaxRank), node.attributes<MatMulAttributes>().transpose_b};
}

void InferMatMul(Inference& node) {
  const Factor a = Left(node);
  const Factor b = Right(node);
  Require(a.contracted == b.contracted,
          "{} and {} cannot be multiplied: their inner sizes are {} and {}", node.shape(0),
          node.shape(1), a.contracted, b.contracted);
  Dims dims = Broadcast(a.batch, b.batch);
  if (!a.is_vector) dims.push_back(a.free);
  if (!b.is_vector) dims.push_back(b.free);
  RequireBroadcastsTo(node, kBias, dims);
  const DType operand_type = node.dtype(node.has(kOutputZeroPoint) ? kOutputZeroPoint : 0);
  node.Set(0, node.attributes<MatMulAttributes>().output_dtype.value_or(operand_type), dims);
}

Work MatMulWork(const NodeView& node) {
  const auto& attributes = node.attributes<MatMulAttributes>();
  const Factor a = Left(node);
  const Factor b = Right(node);
  const int64_t batch = Product(
      node.output().shape.Axes(0, static_cast<int>(std::max(a.batch.size(), b.batch.size()))));
  // Rows that all meet the same matrix are one tall product.
  const bool shares_b = Product(b.batch) == 1 && !attributes.transpose_a;
  return ProductWork({.batch = shares_b ? 1 : batch,
                      .m = shares_b ? batch * a.free : a.free,
                      .n = b.free,
                      .k = a.contracted,
                      .transpose_a = attributes.transpose_a,
                      .transpose_b = attributes.transpose_b,
                      .bias = node.has(kBias)});
}

// Each row meets the matrices of the groups that it selects: once for all of them if x is [m, k],
// or once for each if it is [m, selections, k].
struct Groups {
  enum Slot : size_t { kRows, kWeights, kIndices, kBias };

  explicit Groups(const NodeView& node)
      : count(node.shape(kWeights, 3, 3)[0]),
        weights(Right(node)),
        products(node.shape(kIndices, 2, 2).elements()) {}

  // At worst the rows spread evenly over as many groups as they can.
  Dim used() const { return Max(1, Min(count, products)); }

  Dim count;
  Factor weights;
  int64_t products;
};

void InferGrouped(Inference& node) {
  const Groups groups(node);
  const Shape& selections = node.shape(Groups::kIndices);
  const Dim k = groups.weights.contracted;
  RequireShape(node, Groups::kRows,
               node.shape(Groups::kRows).rank() == 3 ? Dims{selections[0], selections[1], k}
                                                     : Dims{selections[0], k});
  RequireShape(node, Groups::kBias, {groups.count, groups.weights.free});
  node.Set(0, node.attributes<MatMulAttributes>().output_dtype.value_or(node.dtype(0)),
           {selections[0], selections[1], groups.weights.free});
}

Work GroupedWork(const NodeView& node) {
  const Groups groups(node);
  form::Product product{.m = groups.products,
                        .n = groups.weights.free,
                        .k = groups.weights.contracted,
                        .transpose_b = node.attributes<MatMulAttributes>().transpose_b,
                        .bias = node.has(Groups::kBias)};
  Work work = ProductWork(product);
  product.batch = groups.used();
  product.m = CeilDiv(groups.products, groups.used());
  work.form = product;
  return work;
}

int64_t SelectedGroups(const NodeView& node, size_t slot) {
  const int64_t all = node.input(slot).elements();
  if (slot == Groups::kRows || slot == Groups::kIndices) return all;
  const Groups groups(node);
  return CeilDiv(all, Max(groups.count, 1)) * groups.used();
}

void InferDeterminant(Inference& node) {
  const Shape& shape = node.shape(0, 2, kMaxRank);
  Require(shape.back() == shape.back(1), "the matrices of {} are not square", shape);
  node.Set(0, node.dtype(0), shape.Axes(0, shape.rank() - 2));
}

// LU decomposition takes 2n/3 operations for each element.
Work DeterminantWork(const NodeView& node) {
  const Shape& shape = node.shape(0);
  return ReductionWork(form::Reduction::Kind::kReduce, shape,
                       AxisSet::Range(shape.rank() - 2, shape.rank()),
                       static_cast<double>(shape.back()) * 2 / 3);
}

constexpr Op kOps[] = {
    {.name = "matmul",
     .signature = "a b bias? y_zero_point?:aux quantization?...:aux",
     .traits = trait::kContracts,
     .defaults = Defaults<MatMulAttributes>,
     .infer = InferMatMul,
     .work = MatMulWork},
    {.name = "grouped_matmul",
     .signature = "x weights indices:aux bias? quantization?...:aux",
     .traits = trait::kContracts,
     .defaults = Defaults<MatMulAttributes>,
     .infer = InferGrouped,
     .work = GroupedWork,
     .reads_at_most = SelectedGroups},
    {.name = "determinant", .signature = "x", .infer = InferDeterminant, .work = DeterminantWork},
};

}  // namespace

Work ProductWork(const form::Product& product) {
  const double results = static_cast<double>(product.batch) * static_cast<double>(product.m) *
                         static_cast<double>(product.n);
  return {.form = product,
          .macs = results * static_cast<double>(product.k),
          .vector_ops = product.bias ? results : 0};
}

constinit const Op& kMatMul = Named(kOps, "matmul");

std::span<const Op> ProductOps() { return kOps; }

}  // namespace graphcost::ops
