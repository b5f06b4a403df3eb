#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

std::span<const Op> GradientShapeOps();

}  // namespace graphcost::ops
