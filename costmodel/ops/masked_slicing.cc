// Slices as TensorFlow and TFLite state them. Their shapes are often known when their positions are
// not, as in the body of a loop.

#include "costmodel/ops/masked_slicing.h"

#include <algorithm>

#include "costmodel/ops/common.h"
#include "costmodel/ops/slicing.h"

namespace graphcost::ops {
namespace {

// Bit i of each mask belongs to entry i of the bounds.
struct MaskAttributes {
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  int64_t ellipsis_mask = 0;
  int64_t new_axis_mask = 0;
  int64_t shrink_axis_mask = 0;
  bool offset = false;  // `ends` count from `begins`.

  void Describe(Fields& field) {
    field("begin_mask", begin_mask);
    field("end_mask", end_mask);
    field("ellipsis_mask", ellipsis_mask);
    field("new_axis_mask", new_axis_mask);
    field("shrink_axis_mask", shrink_axis_mask);
    field("offset", offset);
  }
};

enum Slot : size_t { kX, kBegins, kEnds, kSteps };

bool Bit(int64_t mask, int64_t entry) { return ((mask >> entry) & 1) != 0; }

struct Selection {
  Intervals intervals;  // One for each axis of the operand.
  Dims dims;

  void Keep(const Interval& interval) {
    intervals.push_back(interval);
    dims.push_back(interval.count);
  }
};

Interval OnePosition(const NodeView& node, int64_t entry, Dim size) {
  if (!node.input(kBegins).has_value()) return {.count = 1};
  const Dim index = node.value(kBegins)[entry].integer();
  Require(index >= 0 - size && index < size, "index {} is out of range for a size of {}", index,
          size);
  return {.start = index < 0 ? index + size : index, .count = 1};
}

Interval Span(const NodeView& node, int64_t entry, Dim size) {
  const auto& masks = node.attributes<MaskAttributes>();
  const int64_t step = node.value(kSteps)[entry].integer();
  const Dim begin =
      Bit(masks.begin_mask, entry) ? Dim(step > 0 ? 0 : -1) : node.value(kBegins)[entry].integer();
  const Dim end = Bit(masks.end_mask, entry)
                      ? (step > 0 ? size : -1 - size)
                      : node.value(kEnds)[entry].integer() + (masks.offset ? begin : Dim(0));
  return Clamp(size, begin, end, step);
}

Selection Masked(const NodeView& node) {
  const auto& masks = node.attributes<MaskAttributes>();
  const Shape& shape = node.shape(kX);
  const int64_t entries = node.input(kBegins).elements();
  Require(entries <= kMaxRank, "its bounds have more than {} entries", kMaxRank);
  RequireElements(node, kEnds, entries);
  RequireElements(node, kSteps, entries);
  int unnamed = shape.rank();  // Axes that an ellipsis stands for, or else that come last.
  for (int64_t entry = 0; entry < entries; ++entry) {
    unnamed -= !Bit(masks.ellipsis_mask | masks.new_axis_mask, entry);
  }
  Require(unnamed >= 0, "its bounds name more axes than {} has", shape);

  Selection selection;
  const auto next_size = [&] { return shape[selection.intervals.size()]; };
  const auto keep_unnamed = [&] {
    for (; unnamed > 0; --unnamed) selection.Keep({.count = next_size()});
  };
  for (int64_t entry = 0; entry < entries; ++entry) {
    if (Bit(masks.ellipsis_mask, entry)) {
      keep_unnamed();
    } else if (Bit(masks.new_axis_mask, entry)) {
      selection.dims.push_back(1);
    } else if (Bit(masks.shrink_axis_mask, entry)) {
      selection.intervals.push_back(OnePosition(node, entry, next_size()));
    } else {
      selection.Keep(Span(node, entry, next_size()));
    }
  }
  keep_unnamed();
  return selection;
}

// A size of -1 reaches to the end of its axis.
Selection Sized(const NodeView& node) {
  constexpr size_t kSizes = 2;
  const Shape& shape = node.shape(kX);
  RequireElements(node, kBegins, shape.rank());
  RequireElements(node, kSizes, shape.rank());
  Selection selection;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim size = node.value(kSizes)[axis].integer();
    const bool placed = size == -1 || node.input(kBegins).has_value();
    const Dim start = placed ? node.value(kBegins)[axis].integer() : Dim(0);
    const Dim count = size == -1 ? shape[axis] - start : size;
    Require(start >= 0 && count >= 0 && start + count <= shape[axis],
            "{} positions from {} do not fit axis {} of {}", count, start, axis, shape);
    selection.Keep({.start = start, .count = count});
  }
  return selection;
}

template <Selection (*select)(const NodeView&)>
Work SelectionWork(const NodeView& node) {
  const Intervals intervals = select(node).intervals;
  int64_t run = 1;
  for (size_t axis = intervals.size(); axis-- > 0;) {
    if (intervals[axis].step != 1) break;
    run *= intervals[axis].count.size();
    if (intervals[axis].count != node.shape(kX)[axis]) break;
  }
  return MovementWork(node.output().elements(), run);
}

template <Selection (*select)(const NodeView&)>
bool KeepsAll(const NodeView& node) {
  return node.shape(kX) == node.output().shape &&
         std::ranges::all_of(select(node).intervals,
                             [](const Interval& interval) { return interval.step == 1; });
}

template <Selection (*select)(const NodeView&)>
constexpr Op Slice(std::string_view name, Signature signature, const Attributes& (*defaults)()) {
  return {.name = name,
          .signature = signature,
          .traits = trait::kSelects,
          .defaults = defaults,
          .infer = [](Inference& node) { node.Set(0, node.dtype(kX), select(node).dims); },
          .fold = [](Folding& node) { FoldIntervals(node, select(node).intervals); },
          .work = SelectionWork<select>,
          .passes_through = KeepsAll<select>};
}

constexpr Op kOps[] = {
    Slice<Masked>("strided_slice", "x begins:host ends:host steps:host", Defaults<MaskAttributes>),
    Slice<Sized>("slice_sized", "x begins:host sizes:host", Defaults<NoAttributes>),
};

}  // namespace

constinit const Op& kSliceSized = Named(kOps, "slice_sized");
constinit const Op& kStridedSlice = Named(kOps, "strided_slice");

std::span<const Op> MaskedSlicingOps() { return kOps; }

}  // namespace graphcost::ops
