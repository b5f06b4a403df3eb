#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kGather;

std::span<const Op> IndexingOps();

}  // namespace graphcost::ops
