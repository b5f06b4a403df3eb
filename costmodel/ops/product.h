#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

struct MatMulAttributes {
  bool transpose_a = false;
  bool transpose_b = false;
  std::optional<DType> output_dtype;

  void Describe(Fields& field) {
    field("transpose_a", transpose_a);
    field("transpose_b", transpose_b);
    field("output_dtype", output_dtype);
  }
};

// The work of a product of these sizes, with one addition for each result if it has a bias.
Work ProductWork(const form::Product& product);

extern const Op& kMatMul;

std::span<const Op> ProductOps();

}  // namespace graphcost::ops
