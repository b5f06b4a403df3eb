#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kNoOp;

std::span<const Op> UpdateOps();

}  // namespace graphcost::ops
