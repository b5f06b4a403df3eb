#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

std::span<const Op> SignalOps();

}  // namespace graphcost::ops
