#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kDropout;

std::span<const Op> RandomOps();

}  // namespace graphcost::ops
