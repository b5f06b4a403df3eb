#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kFill;
extern const Op& kRange;

std::span<const Op> GenerationOps();

}  // namespace graphcost::ops
