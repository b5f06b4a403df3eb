#pragma once

#include <span>

#include "costmodel/ops/common.h"
#include "costmodel/ops/op.h"

namespace graphcost::ops {

struct ReduceAttributes {
  bool keepdims = true;
  bool noop_with_empty_axes = false;  // Otherwise no axes means all.
  std::optional<DType> index_dtype;   // Of arg_max and arg_min; i64 by default.

  void Describe(Fields& field) {
    field("keepdims", keepdims);
    field("noop_with_empty_axes", noop_with_empty_axes);
    field("index_dtype", index_dtype);
  }
};

struct AllReduceAttributes {
  int64_t gpus = 2;

  void Describe(Fields& field) { field("gpus", gpus); }
};

AxisSet ReducedAxes(const NodeView& reduction);

extern const Op& kAllReduce;
extern const Op& kReduceMean;

std::span<const Op> ReductionOps();

}  // namespace graphcost::ops
