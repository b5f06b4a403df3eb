#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kFill;

std::span<const Op> GenerationOps();

}  // namespace graphcost::ops
