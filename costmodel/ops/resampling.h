#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kResize;

std::span<const Op> ResamplingOps();

}  // namespace graphcost::ops
