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

constexpr Op kOps[] = {
    {.name = "matmul",
     .signature = "a b bias? y_zero_point?:aux quantization?...:aux",
     .traits = trait::kContracts,
     .defaults = Defaults<MatMulAttributes>,
     .infer = InferMatMul,
     .work = MatMulWork},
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
