#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kBiasAdd;

std::span<const Op> BiasOps();

}  // namespace graphcost::ops
