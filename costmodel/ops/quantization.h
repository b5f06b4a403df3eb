#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kDequantize;
extern const Op& kDynamicQuantize;
extern const Op& kQuantize;

std::span<const Op> QuantizationOps();

}  // namespace graphcost::ops
