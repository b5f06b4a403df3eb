// Ops that make a tensor from a few numbers.

#include "costmodel/ops/generation.h"

#include <algorithm>
#include <cmath>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

void InferFill(Inference& node) {
  RequireElements(node, 1, 1);
  node.Set(0, node.has(1) ? node.dtype(1) : DType::kF32, node.ints(0));
}

void FoldFill(Folding& node) {
  std::ranges::fill(node.Result(), node.has(1) ? node.scalar(1) : Scalar::Real(0));
}

Work GenerationWork(const NodeView& node) {
  return {.form = form::Elementwise{.elements = node.output().elements()}};
}

void InferRange(Inference& node) {
  const Scalar start = node.scalar(0);
  const Scalar limit = node.scalar(1);
  const Scalar delta = node.scalar(2);
  Require(delta.truth(), "its step is 0");
  const Dim count = IsInteger(node.dtype(0))
                        ? CeilDiv(limit.integer() - start.integer(), delta.integer())
                        : Scalar::Real(std::ceil((limit.real() - start.real()) / delta.real()),
                                       start.dynamic() || limit.dynamic())
                              .integer();
  node.Set(0, node.dtype(0), {Max(count, 0)});
}

void FoldRange(Folding& node) {
  const Scalar start = node.scalar(0);
  const Scalar delta = node.scalar(2);
  int index = 0;
  for (Scalar& element : node.Result()) {
    element = IsInteger(node.dtype(0))
                  ? Scalar::Int(start.integer() + delta.integer() * index)
                  : Scalar::Real(start.real() + delta.real() * index).As(node.dtype(0));
    ++index;
  }
}

struct EyeAttributes {
  std::optional<DType> dtype;
  int64_t k = 0;  // The diagonal of ones.

  void Describe(Fields& field) {
    field("dtype", dtype);
    field("k", k);
  }
};

void InferEye(Inference& node) {
  node.Set(0, node.attributes<EyeAttributes>().dtype.value_or(node.dtype(0)), node.shape(0, 2, 2));
}

constexpr Op kOps[] = {
    {.name = "fill",
     .signature = "shape:host value?:aux",
     .infer = InferFill,
     .fold = FoldFill,
     .work = GenerationWork},
    {.name = "range",
     .signature = "start:host limit:host delta:host",
     .infer = InferRange,
     .fold = FoldRange,
     .work = GenerationWork},
    {.name = "eye_like",
     .signature = "like:type",
     .defaults = Defaults<EyeAttributes>,
     .infer = InferEye,
     .work = GenerationWork},
};

}  // namespace

constinit const Op& kFill = Named(kOps, "fill");
constinit const Op& kRange = Named(kOps, "range");

std::span<const Op> GenerationOps() { return kOps; }

}  // namespace graphcost::ops
