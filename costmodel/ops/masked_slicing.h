#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kSliceSized;
extern const Op& kStridedSlice;

std::span<const Op> MaskedSlicingOps();

}  // namespace graphcost::ops
