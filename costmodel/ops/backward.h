#pragma once

#include <span>

#include "costmodel/ops/op.h"

// The kernels that differentiation adds, beyond those that TensorFlow's graphs state (gradients.h).

namespace graphcost::ops {

struct NormGradientAttributes {
  int64_t length = 1;  // Of the elements that share one set of statistics.

  void Describe(Fields& field) { field("length", length); }
};

extern const Op& kBundle;

std::span<const Op> BackwardOps();

}  // namespace graphcost::ops
