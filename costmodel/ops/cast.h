#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

struct CastAttributes {
  std::optional<DType> to;

  void Describe(Fields& field) { field("to", to); }
};

extern const Op& kCast;
extern const Op& kCastLike;
extern const Op& kReinterpret;

std::span<const Op> CastOps();

}  // namespace graphcost::ops
