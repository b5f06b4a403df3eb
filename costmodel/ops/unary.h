#pragma once

#include <span>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

// The constants of activations that have any. They tell two nodes apart but cost nothing.
struct UnaryAttributes {
  double alpha = 0;
  double beta = 0;

  void Describe(Fields& field) {
    field("alpha", alpha);
    field("beta", beta);
  }
};

extern const Op& kClip;
extern const Op& kErf;
extern const Op& kGelu;
extern const Op& kGeluTanh;
extern const Op& kHardSigmoid;
extern const Op& kHardSwish;
extern const Op& kIsNan;
extern const Op& kLeakyRelu;
extern const Op& kMish;
extern const Op& kRelu;
extern const Op& kSigmoid;
extern const Op& kSilu;
extern const Op& kSoftplus;
extern const Op& kSqrt;
extern const Op& kTanh;

std::span<const Op> UnaryOps();

}  // namespace graphcost::ops
