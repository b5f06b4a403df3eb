#include "costmodel/ops/reduction.h"

#include <algorithm>

#include "costmodel/ops/binary.h"

namespace graphcost::ops {
namespace {

using Kind = form::Reduction::Kind;

Dims Reduced(const NodeView& node, bool keep_axes) {
  const AxisSet axes = ReducedAxes(node);
  Dims dims;
  for (int axis = 0; axis < node.shape(0).rank(); ++axis) {
    if (!axes.contains(axis)) {
      dims.push_back(node.shape(0)[axis]);
    } else if (keep_axes) {
      dims.push_back(1);
    }
  }
  return dims;
}

void InferReduce(Inference& node) {
  node.Set(0, node.dtype(0), Reduced(node, node.attributes<ReduceAttributes>().keepdims));
}

void InferPosition(Inference& node) {
  const auto& attributes = node.attributes<ReduceAttributes>();
  node.Set(0, attributes.index_dtype.value_or(DType::kI64), Reduced(node, attributes.keepdims));
}

// Combines each result's elements as the binary op does, starting from `empty` if there are none.
void FoldReduce(Folding& node, const Op& combine, int empty) {
  const Shape& shape = node.shape(0);
  const AxisSet axes = ReducedAxes(node);
  const Ints strides = DenseStrides(shape);
  const std::span<Scalar> result = node.Result();
  std::ranges::fill(result, Scalar::Int(empty).As(node.dtype(0)));
  for (int64_t index = 0; index < shape.elements(); ++index) {
    int64_t target = 0;
    bool first = true;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t position = index / strides[axis] % shape[axis].size();
      if (axes.contains(axis)) {
        first &= position == 0;
      } else {
        target = target * shape[axis].size() + position;
      }
    }
    const std::array pair = {result[target], node.value(0)[index]};
    result[target] = first ? pair[1] : combine.scalar.evaluate(pair).As(node.dtype(0));
  }
}

Work ReduceWork(const NodeView& node) {
  return ReductionWork(Kind::kReduce, node.shape(0), ReducedAxes(node), node.op().scalar.ops,
                       node.op().scalar.special);
}

constexpr Op Reduce(std::string_view name, ScalarFunction function,
                    void (*fold)(Folding&) = nullptr, void (*infer)(Inference&) = InferReduce) {
  return {.name = name,
          .signature = "x axes?:host",
          .defaults = Defaults<ReduceAttributes>,
          .infer = infer,
          .fold = fold,
          .work = ReduceWork,
          .scalar = function};
}

struct ScanAttributes {
  bool exclusive = false;
  bool reverse = false;

  void Describe(Fields& field) {
    field("exclusive", exclusive);
    field("reverse", reverse);
  }
};

int ScanAxis(const NodeView& node) { return node.shape(0).Axis(node.scalar(1).integer()); }

void InferScan(Inference& node) {
  ScanAxis(node);
  node.SetLike(0, 0);
}

void FoldRunningSum(Folding& node) {
  const auto& attributes = node.attributes<ScanAttributes>();
  const int64_t length = node.shape(0)[ScanAxis(node)];
  const int64_t stride = DenseStrides(node.shape(0))[ScanAxis(node)];
  int64_t index = 0;
  for (Scalar& sum : node.Result()) {
    const int64_t position = index / stride % length;
    sum = Scalar().As(node.dtype(0));
    for (int64_t other = 0; other < length; ++other) {
      const bool counts =
          other == position ? !attributes.exclusive : (other > position) == attributes.reverse;
      const std::array pair = {sum, node.value(0)[index + (other - position) * stride]};
      if (counts) sum = kAdd.scalar.evaluate(pair).As(node.dtype(0));
    }
    ++index;
  }
}

Work ScanWork(const NodeView& node) {
  const int axis = ScanAxis(node);
  return ReductionWork(Kind::kScan, node.shape(0), AxisSet::Range(axis, axis + 1),
                       node.op().scalar.ops, node.op().scalar.special);
}

constexpr Op Scan(std::string_view name, ScalarFunction function,
                  void (*fold)(Folding&) = nullptr) {
  return {.name = name,
          .signature = "x axis:host",
          .defaults = Defaults<ScanAttributes>,
          .infer = InferScan,
          .fold = fold,
          .work = ScanWork,
          .scalar = function};
}

void InferAllReduce(Inference& node) {
  Require(node.attributes<AllReduceAttributes>().gpus > 0, "attribute 'gpus' must be positive");
  node.SetLike(0, 0);
}

Work AllReduceWork(const NodeView& node) {
  return {.form = form::AllReduce{.gpus = node.attributes<AllReduceAttributes>().gpus},
          .vector_ops = static_cast<double>(node.output().elements())};
}

constexpr Op kOps[] = {
    Reduce("reduce_sum", {1}, [](Folding& node) { FoldReduce(node, kAdd, 0); }),
    Reduce("reduce_prod", {1}, [](Folding& node) { FoldReduce(node, kMul, 1); }),
    Reduce("reduce_max", {1}, [](Folding& node) { FoldReduce(node, kMax, 0); }),
    Reduce("reduce_min", {1}, [](Folding& node) { FoldReduce(node, kMin, 1); }),
    Reduce("reduce_mean", {1}),
    Reduce("reduce_l1", {2}),
    Reduce("reduce_l2", {2}),
    Reduce("reduce_sum_square", {2}),
    Reduce("reduce_log_sum", {1}),
    Reduce("reduce_log_sum_exp", {4, 1}),
    Reduce("arg_max", {2}, nullptr, InferPosition),
    Reduce("arg_min", {2}, nullptr, InferPosition),
    Scan("cumulative_sum", {2}, FoldRunningSum),
    Scan("cumulative_prod", {2}),
    Scan("cumulative_log_sum_exp", {12, 4}),
    {.name = "all_reduce",
     .signature = "x",
     .traits = trait::kSideEffect,
     .defaults = Defaults<AllReduceAttributes>,
     .infer = InferAllReduce,
     .work = AllReduceWork},
};

}  // namespace

AxisSet ReducedAxes(const NodeView& reduction) {
  const Dims axes = reduction.ints(1);
  const int rank = reduction.shape(0).rank();
  if (axes.empty() && !reduction.attributes<ReduceAttributes>().noop_with_empty_axes)
    return AxisSet::Range(0, rank);
  return {axes, rank};
}

constinit const Op& kAllReduce = Named(kOps, "all_reduce");
constinit const Op& kReduceMean = Named(kOps, "reduce_mean");

std::span<const Op> ReductionOps() { return kOps; }

}  // namespace graphcost::ops
