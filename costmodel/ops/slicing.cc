// Ops that cut tensors apart, join them or extend them.

#include "costmodel/ops/slicing.h"

#include <algorithm>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

int AxisOf(const NodeView& node, int rank) {
  return NormalizeAxis(node.attributes<AxisAttributes>().axis, rank);
}
int InputAxis(const NodeView& node) { return AxisOf(node, node.shape(0).rank()); }

Intervals Whole(const Shape& shape) {
  Intervals intervals;
  for (const Dim size : shape) intervals.push_back({.count = size});
  return intervals;
}

void InferSlice(Inference& node) {
  Dims dims;
  for (const Interval& interval : IntervalsOf(node)) dims.push_back(interval.count);
  node.Set(0, node.dtype(0), dims);
}

void FoldSlice(Folding& node) { FoldIntervals(node, IntervalsOf(node)); }

bool StepsForward(const NodeView& node) {
  return !node.has(4) ||
         std::ranges::all_of(node.value(4), [](Scalar step) { return step.integer() > 0; });
}

bool ViewSliced(const NodeView& node, Ints& strides) {
  if (!node.has(4)) return true;
  int64_t* stride = strides.data();
  for (const Interval& interval : IntervalsOf(node)) *stride++ *= interval.step;
  return StepsForward(node);
}

bool KeepsAll(const NodeView& node) {
  return node.shape(0) == node.output().shape && StepsForward(node);
}

Work ResizedCopyWork(const NodeView& node) {
  return MovementWork(node.output().elements(), CommonRun(node.shape(0), node.output().shape));
}

void InferSplit(Inference& node) {
  const int axis = InputAxis(node);
  const Dim total = node.shape(0)[axis];
  const auto parts = static_cast<int64_t>(node.output_count());
  Dims sizes = node.ints(1);
  if (sizes.empty()) {
    const Dim each = CeilDiv(total, parts);
    for (int64_t part = 0; part < parts; ++part)
      sizes.push_back(Max(0, Min(each, total - each * part)));
  }
  Dim sum = 0;
  for (const Dim size : sizes) sum = sum + size;
  if (const auto rest = std::ranges::find(sizes, -1, &Dim::size); rest != sizes.end()) {
    *rest = total - sum - 1;
    sum = total;
  }
  Require(std::ssize(sizes) == parts && sum == total,
          "the sizes {} do not split axis {} of {} in {} parts", sizes, axis, node.shape(0), parts);
  Dims dims = node.shape(0).ToDims();
  for (int64_t part = 0; part < parts; ++part) {
    dims[axis] = sizes[part];
    node.Set(part, node.dtype(0), dims);
  }
}

void InferUnstack(Inference& node) {
  const int axis = InputAxis(node);
  Dims dims = node.shape(0).ToDims();
  Require(std::cmp_equal(dims[axis].size(), node.output_count()),
          "axis {} of {} cannot give {} results", axis, dims, node.output_count());
  dims.erase(dims.begin() + axis);
  for (size_t part = 0; part < node.output_count(); ++part) node.Set(part, node.dtype(0), dims);
}

void FoldParts(Folding& node) {
  Intervals intervals = Whole(node.shape(0));
  const int axis = InputAxis(node);
  for (size_t part = 0; part < node.output_count(); ++part) {
    intervals[axis].count = &node.op() == &kUnstack ? Dim(1) : node.output(part).shape[axis];
    FoldIntervals(node, intervals, part);
    intervals[axis].start = intervals[axis].start + intervals[axis].count;
  }
}

Work PartsWork(const NodeView& node) {
  const Shape& shape = node.shape(0);
  const int64_t parts = static_cast<int64_t>(node.output_count());
  return MovementWork(shape.elements(), shape.Product(InputAxis(node), shape.rank()) / parts);
}

bool ViewSplit(const NodeView&, Ints&) { return true; }

bool ViewUnstacked(const NodeView& node, Ints& strides) {
  strides.erase(strides.begin() + InputAxis(node));
  return true;
}

// Exporters pass an empty list where PyTorch ignored one.
bool IsEmptyList(const Shape& shape) { return shape.rank() == 1 && shape[0] == 0; }

void InferConcat(Inference& node) {
  size_t first = 0;
  while (first + 1 < node.input_count() && IsEmptyList(node.shape(first))) ++first;
  Dims dims = node.shape(first).ToDims();
  const int axis = AxisOf(node, static_cast<int>(dims.size()));
  for (size_t slot = first + 1; slot < node.input_count(); ++slot) {
    const Shape& other = node.shape(slot);
    if (IsEmptyList(other)) continue;
    bool fits = other.rank() == std::ssize(dims);
    for (int i = 0; fits && i < other.rank(); ++i) fits = i == axis || other[i] == dims[i];
    Require(fits, "{} and {} cannot be joined on axis {}", node.shape(first), other, axis);
    dims[axis] = dims[axis] + other[axis];
  }
  node.Set(0, node.dtype(first), dims);
}

void InferStack(Inference& node) {
  for (size_t slot = 1; slot < node.input_count(); ++slot) {
    Require(node.shape(slot) == node.shape(0), "{} and {} cannot be stacked", node.shape(0),
            node.shape(slot));
  }
  Dims dims = node.shape(0).ToDims();
  dims.insert(dims.begin() + AxisOf(node, node.shape(0).rank() + 1),
              static_cast<int64_t>(node.input_count()));
  node.Set(0, node.dtype(0), dims);
}

int64_t RowsJoined(const NodeView& node) {
  const Shape& shape = node.output().shape;
  return shape.Product(0, AxisOf(node, shape.rank()));
}

void FoldJoined(Folding& node) {
  const std::span<Scalar> result = node.Result();
  const int64_t rows = result.empty() ? 0 : RowsJoined(node);
  auto next = result.begin();
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t slot = 0; slot < node.input_count(); ++slot) {
      const int64_t width = node.input(slot).elements() / rows;
      next = std::ranges::copy(node.value(slot).subspan(row * width, width), next).out;
    }
  }
}

Work JoinWork(const NodeView& node) {
  const int64_t elements = node.output().elements();
  return MovementWork(elements, elements / std::max<int64_t>(RowsJoined(node), 1) /
                                    static_cast<int64_t>(node.input_count()));
}

bool HasOneInput(const NodeView& node) { return node.input_count() == 1; }

void InferPad(Inference& node) {
  const Padding padding = PaddingOf(node);
  Dims dims = node.shape(0).ToDims();
  for (size_t axis = 0; axis < dims.size(); ++axis)
    dims[axis] = dims[axis] + padding.before[axis] + padding.after[axis];
  node.Set(0, node.dtype(0), dims);
}

void InferTile(Inference& node) {
  Dims dims = node.ints(1);
  Require(std::ssize(dims) == node.shape(0).rank(), "the repeats {} do not match {}", dims,
          node.shape(0));
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * node.shape(0)[axis];
  node.Set(0, node.dtype(0), dims);
}

void FoldTile(Folding& node) {
  const Shape& from = node.shape(0);
  const Ints from_strides = DenseStrides(from);
  const Ints strides = DenseStrides(node.output().shape);
  int64_t index = 0;
  for (Scalar& element : node.Result()) {
    int64_t source = 0;
    for (int axis = 0; axis < from.rank(); ++axis)
      source += index / strides[axis] % from[axis].size() * from_strides[axis];
    element = node.value(0)[source];
    ++index;
  }
}

constexpr Op kOps[] = {
    {.name = "slice",
     .signature = "x starts:host ends:host axes?:host steps?:host",
     .traits = trait::kSelects,
     .infer = InferSlice,
     .fold = FoldSlice,
     .work = ResizedCopyWork,
     .view = ViewSliced,
     .passes_through = KeepsAll},
    {.name = "split",
     .signature = "x split?:host",
     .results = kAnyNumber,
     .defaults = Defaults<AxisAttributes>,
     .infer = InferSplit,
     .fold = FoldParts,
     .work = PartsWork,
     .view = ViewSplit},
    {.name = "unstack",
     .signature = "x",
     .results = kAnyNumber,
     .defaults = Defaults<AxisAttributes>,
     .infer = InferUnstack,
     .fold = FoldParts,
     .work = PartsWork,
     .view = ViewUnstacked},
    {.name = "concat",
     .signature = "parts...",
     .defaults = Defaults<AxisAttributes>,
     .infer = InferConcat,
     .fold = FoldJoined,
     .work = JoinWork,
     .passes_through = HasOneInput},
    {.name = "stack",
     .signature = "parts...",
     .defaults = Defaults<AxisAttributes>,
     .infer = InferStack,
     .fold = FoldJoined,
     .work = JoinWork},
    {.name = "pad",
     .signature = "x pads:host value?:aux axes?:host",
     .defaults = Defaults<PadAttributes>,
     .infer = InferPad,
     .work = ResizedCopyWork},
    {.name = "tile",
     .signature = "x repeats:host",
     .infer = InferTile,
     .fold = FoldTile,
     .work = ResizedCopyWork},
};

}  // namespace

Interval Clamp(Dim size, Dim start, Dim end, int64_t step) {
  Require(step != 0, "a slice's step is 0");
  step = std::clamp(step, -kMaxElements, kMaxElements);
  const Dim lowest = step > 0 ? 0 : -1;
  const auto position = [&](Dim bound) {
    const Dim from_start = bound < 0 ? bound + size : bound;
    return from_start < lowest ? lowest : from_start > size + lowest ? size + lowest : from_start;
  };
  // ONNX starts a backward slice at the first element even when the bound lies before it.
  const Dim first = size > 0 ? Max(position(start), 0) : position(start);
  const Dim count = Max(0, CeilDiv(position(end) - first, step));
  return {.start = first, .count = count, .step = count > 1 ? step : 1};
}

Intervals IntervalsOf(const NodeView& slice) {
  const std::span<const Scalar> starts = slice.value(1);
  const std::span<const Scalar> ends = slice.value(2);
  const Ints axes = NamedAxes(slice, 3, starts.size());
  Require(ends.size() == starts.size() && axes.size() == starts.size(),
          "its starts, ends and axes differ in length");
  RequireElements(slice, 4, std::ssize(starts));
  Intervals intervals = Whole(slice.shape(0));
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t step = slice.has(4) ? slice.value(4)[i].integer().size() : 1;
    intervals[axes[i]] =
        Clamp(slice.shape(0)[axes[i]], starts[i].integer(), ends[i].integer(), step);
  }
  return intervals;
}

void FoldIntervals(Folding& node, const Intervals& intervals, size_t result) {
  Ints strides = DenseStrides(node.shape(0));
  Dims counts;
  int64_t offset = 0;
  for (size_t axis = 0; axis < intervals.size(); ++axis) {
    offset += intervals[axis].start.size() * strides[axis];
    strides[axis] *= intervals[axis].step;
    counts.push_back(intervals[axis].count);
  }
  CopyStrided(node.value(0), strides, offset, counts, node.Result(result));
}

Padding PaddingOf(const NodeView& pad) {
  const Dims pads = pad.ints(1);
  const int rank = pad.shape(0).rank();
  const Ints axes = NamedAxes(pad, 3, rank);
  Require(pads.size() == 2 * axes.size(), "the pads {} must have two entries for each of {} axes",
          pads, axes.size());
  const bool interleaved = pad.attributes<PadAttributes>().interleaved;
  Padding padding{Dims(rank), Dims(rank)};
  for (size_t i = 0; i < axes.size(); ++i) {
    padding.before[axes[i]] = pads[interleaved ? 2 * i : i];
    padding.after[axes[i]] = pads[interleaved ? 2 * i + 1 : axes.size() + i];
  }
  return padding;
}

constinit const Op& kConcat = Named(kOps, "concat");
constinit const Op& kPad = Named(kOps, "pad");
constinit const Op& kSlice = Named(kOps, "slice");
constinit const Op& kSplit = Named(kOps, "split");
constinit const Op& kStack = Named(kOps, "stack");
constinit const Op& kUnstack = Named(kOps, "unstack");

std::span<const Op> SlicingOps() { return kOps; }

}  // namespace graphcost::ops
