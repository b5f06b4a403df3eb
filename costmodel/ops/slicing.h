#pragma once

#include <span>

#include "costmodel/ops/node_view.h"
#include "costmodel/ops/op.h"

namespace graphcost::ops {

// For concat, stack, split and unstack.
struct AxisAttributes {
  int64_t axis = 0;

  void Describe(Fields& field) { field("axis", axis); }
};

struct PadAttributes {
  enum class Mode : uint8_t { kConstant, kReflect, kEdge, kWrap, kSymmetric };

  Mode mode = Mode::kConstant;
  bool interleaved = false;  // `pads` holds a pair for each axis, not all starts and then all ends.

  void Describe(Fields& field) {
    field("mode", mode, {"constant", "reflect", "edge", "wrap", "symmetric"});
    field("interleaved", interleaved);
  }
};

// The positions that a slice keeps on one axis.
struct Interval {
  Dim start = 0;
  Dim count = 0;
  int64_t step = 1;
};
using Intervals = absl::InlinedVector<Interval, 6>;

// Python's rule: a negative bound counts from the end, and one past an end is clamped to it.
Interval Clamp(Dim size, Dim start, Dim end, int64_t step);
// One for each axis of a slice's operand.
Intervals IntervalsOf(const NodeView& slice);
// Folds a node that keeps these intervals of its first operand.
void FoldIntervals(Folding& node, const Intervals& intervals, size_t result = 0);

struct Padding {
  Dims before;  // Both have an entry for each axis.
  Dims after;
};
Padding PaddingOf(const NodeView& pad);

extern const Op& kConcat;
extern const Op& kPad;
extern const Op& kSlice;
extern const Op& kSplit;
extern const Op& kStack;
extern const Op& kUnstack;

std::span<const Op> SlicingOps();

}  // namespace graphcost::ops
