#pragma once

#include <span>

#include "costmodel/ops/node_view.h"
#include "costmodel/ops/op.h"

namespace graphcost::ops {

struct ReshapeAttributes {
  bool allowzero = false;  // A 0 in the new shape is a size, not "as before".

  void Describe(Fields& field) { field("allowzero", allowzero); }
};

// The order of a transpose's axes. Without the operand it is reversed.
Ints PermutationOf(const NodeView& transpose);

extern const Op& kAsStrided;
extern const Op& kExpand;
extern const Op& kIdentity;
extern const Op& kReshape;
extern const Op& kShape;
extern const Op& kSqueeze;
extern const Op& kTranspose;
extern const Op& kUnsqueeze;

std::span<const Op> ReshapingOps();

}  // namespace graphcost::ops
