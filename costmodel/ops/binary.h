#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

extern const Op& kAdd;
extern const Op& kDiv;
extern const Op& kMax;
extern const Op& kMin;
extern const Op& kMul;
extern const Op& kPow;
extern const Op& kPRelu;
extern const Op& kSub;
extern const Op& kWhere;

std::span<const Op> BinaryOps();

}  // namespace graphcost::ops
