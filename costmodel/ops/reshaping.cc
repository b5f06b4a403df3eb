// Ops that read a tensor's shape, or show its elements under another.

#include "costmodel/ops/reshaping.h"

#include <algorithm>
#include <numeric>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

struct ShapeAttributes {
  int64_t start = 0;
  int64_t end = kMaxRank;
  std::optional<DType> dtype;

  void Describe(Fields& field) {
    field("start", start);
    field("end", end);
    field("dtype", dtype);
  }
};

absl::Span<const Dim> ReportedAxes(const NodeView& node) {
  const auto& attributes = node.attributes<ShapeAttributes>();
  const int64_t rank = node.shape(0).rank();
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(attributes.start);
  return node.shape(0).dims().subspan(start, std::max(clamped(attributes.end), start) - start);
}

DType IndexType(const NodeView& node) {
  return node.attributes<ShapeAttributes>().dtype.value_or(DType::kI64);
}
void InferShape(Inference& node) { node.Set(0, IndexType(node), {std::ssize(ReportedAxes(node))}); }
void InferCount(Inference& node) { node.Set(0, IndexType(node), Shape()); }
void FoldShape(Folding& node) {
  std::ranges::transform(ReportedAxes(node), node.Result().begin(), Scalar::Int);
}
void FoldSize(Folding& node) { node.Result()[0] = Scalar::Int(Product(node.shape(0).dims())); }
void FoldRank(Folding& node) { node.Result()[0] = Scalar::Int(node.shape(0).rank()); }

void InferReshape(Inference& node) {
  const Shape& from = node.shape(0);
  Dims dims = node.ints(1);
  Dim* inferred = nullptr;
  Dim known = 1;
  for (int axis = 0; axis < std::ssize(dims); ++axis) {
    Dim& dim = dims[axis];
    if (dim == 0 && !node.attributes<ReshapeAttributes>().allowzero) {
      Require(axis < from.rank(), "the 0 in {} has no axis of {} to copy", dims, from);
      dim = from[axis];
    }
    if (dim == -1 && inferred == nullptr) {
      inferred = &dim;
    } else {
      known = known * dim;
    }
  }
  const bool fits = inferred != nullptr ? known >= 0 && from.elements() % Max(known, 1) == 0
                                        : known == from.elements();
  Require(fits && (known != 0 || from.elements() == 0), "{} cannot be reshaped to {}", from, dims);
  if (inferred != nullptr) {
    // It is dynamic when the other sizes do not account for all of the operand's dynamic ones.
    const bool dynamic =
        std::ranges::count_if(from, &Dim::dynamic) != std::ranges::count_if(dims, &Dim::dynamic);
    *inferred = {from.elements() / Max(known, 1), dynamic};
  }
  node.Set(0, node.dtype(0), dims);
}

struct FlattenAttributes {
  int64_t axis = 1;

  void Describe(Fields& field) { field("axis", axis); }
};

void InferFlatten(Inference& node) {
  const Shape& from = node.shape(0);
  const int64_t given = node.attributes<FlattenAttributes>().axis;
  const int axis = given == from.rank() ? from.rank() : from.Axis(given);
  node.Set(0, node.dtype(0), {from.Product(0, axis), from.Product(axis, from.rank())});
}

void InferSqueeze(Inference& node) {
  const Shape& from = node.shape(0);
  const Dims given = node.ints(1);
  const AxisSet axes(given, from.rank());
  Dims dims;
  for (int axis = 0; axis < from.rank(); ++axis) {
    Require(!axes.contains(axis) || from[axis] == 1, "axis {} of {} is not 1", axis, from);
    if (given.empty() ? from[axis] != 1 : !axes.contains(axis)) dims.push_back(from[axis]);
  }
  node.Set(0, node.dtype(0), dims);
}

void InferUnsqueeze(Inference& node) {
  const Dims given = node.ints(1);
  const int rank = node.shape(0).rank() + static_cast<int>(given.size());
  const AxisSet axes(given, rank);
  const Dim* next = node.shape(0).begin();
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(axes.contains(axis) ? Dim(1) : *next++);
  node.Set(0, node.dtype(0), dims);
}

struct AlignAttributes {
  int64_t axis = 1;
  bool keep_last = false;  // The operand's last axis stays last.

  void Describe(Fields& field) {
    field("axis", axis);
    field("keep_last", keep_last);
  }
};

// Adds axes of 1, so that broadcasting starts the operand at `axis` of `like`.
void InferAlign(Inference& node) {
  const auto& attributes = node.attributes<AlignAttributes>();
  const Shape& like = node.shape(1);
  Dims dims = node.shape(0).ToDims();
  if (node.input(0).elements() != 1) {
    const int missing = like.rank() - like.Axis(attributes.axis) - node.shape(0).rank();
    dims.insert(dims.end() - attributes.keep_last, std::max(missing, 0), Dim(1));
  }
  node.Set(0, node.dtype(0), dims);
}

void FoldInOrder(Folding& node) { std::ranges::copy(node.value(0), node.Result().begin()); }
Work InOrderWork(const NodeView& node) {
  return MovementWork(node.output().elements(), node.output().elements());
}
bool KeepsShape(const NodeView& node) { return node.shape(0) == node.output().shape; }

// Walks both shapes from the innermost axis. Old axes merge only where their strides continue.
bool ViewInOrder(const NodeView& node, Ints& strides) {
  const Shape& from = node.shape(0);
  const Shape& to = node.output().shape;
  Ints result = DenseStrides(to);
  int old_axis = from.rank();
  int64_t available = 1;  // Elements of the current run that no new axis has taken.
  int64_t stride = 1;
  for (int axis = to.rank(); axis-- > 0 && to.elements() > 0;) {
    while (available % to[axis] != 0) {
      if (from[--old_axis] == 1) continue;
      if (available == 1) stride = strides[old_axis];
      if (strides[old_axis] != stride * available) return false;
      available *= from[old_axis].size();
    }
    result[axis] = stride;
    stride *= to[axis].size();
    available /= to[axis].size();
  }
  strides = std::move(result);
  return true;
}

constexpr Op InOrder(std::string_view name, Signature signature, void (*infer)(Inference&),
                     const Attributes& (*defaults)() = Defaults<NoAttributes>) {
  return {.name = name,
          .signature = signature,
          .traits = trait::kRearranges | trait::kKeepsOrder,
          .defaults = defaults,
          .infer = infer,
          .fold = FoldInOrder,
          .work = InOrderWork,
          .view = ViewInOrder,
          .passes_through = KeepsShape};
}

// A transpose that needs no knowledge of the rank.
struct MoveAttributes {
  int64_t source = 0;
  int64_t destination = -1;

  void Describe(Fields& field) {
    field("source", source);
    field("destination", destination);
  }
};

void InferTranspose(Inference& node) {
  const Shape& from = node.shape(0);
  if (node.has(1)) {
    const Dims given = node.ints(1);
    Require(std::ssize(given) == from.rank(), "{} is not a permutation of the axes of {}", given,
            from);
    [[maybe_unused]] const AxisSet distinct(given, from.rank());
  }
  Dims dims;
  for (const int64_t axis : PermutationOf(node)) dims.push_back(from[axis]);
  node.Set(0, node.dtype(0), dims);
}

bool ViewTransposed(const NodeView& node, Ints& strides) {
  Ints permuted = PermutationOf(node);
  for (int64_t& entry : permuted) entry = strides[entry];
  strides = std::move(permuted);
  return true;
}

bool PermutesNothing(const NodeView& node) { return std::ranges::is_sorted(PermutationOf(node)); }

Work TransposeWork(const NodeView& node) {
  const Ints permutation = PermutationOf(node);
  const Shape& shape = node.shape(0);
  int moved = shape.rank();
  while (moved > 0 && permutation[moved - 1] == moved - 1) --moved;
  return MovementWork(shape.elements(), shape.Product(moved, shape.rank()));
}

constexpr Op Permutation(std::string_view name, Signature signature,
                         const Attributes& (*defaults)() = Defaults<NoAttributes>) {
  return {.name = name,
          .signature = signature,
          .traits = trait::kRearranges,
          .defaults = defaults,
          .infer = InferTranspose,
          .fold = FoldView,
          .work = TransposeWork,
          .view = ViewTransposed,
          .passes_through = PermutesNothing};
}

void InferExpand(Inference& node) {
  node.Set(0, node.dtype(0), Broadcast(node.shape(0).dims(), node.ints(1)));
}

bool ViewExpanded(const NodeView& node, Ints& strides) {
  BroadcastStrides(node.shape(0), node.output().shape.rank(), strides);
  return true;
}

void InferAsStrided(Inference& node) {
  RequireElements(node, 2, node.input(1).elements());
  node.Set(0, node.dtype(0), node.ints(1));
}

bool ViewAsStrided(const NodeView& node, Ints& strides) {
  if (!node.input(2).has_value()) return false;
  strides.clear();
  for (const Dim stride : node.ints(2))
    strides.push_back(std::clamp<int64_t>(stride, 0, node.input(0).elements()));
  return true;
}

constexpr Op Query(std::string_view name, void (*infer)(Inference&), void (*fold)(Folding&)) {
  return {.name = name,
          .signature = "x:type",
          .defaults = Defaults<ShapeAttributes>,
          .infer = infer,
          .fold = fold,
          .work = CopyWork};
}

constexpr Op kOps[] = {
    Query("shape", InferShape, FoldShape),
    Query("size", InferCount, FoldSize),
    Query("rank", InferCount, FoldRank),
    InOrder("identity", "x", InferLikeInput),
    InOrder("stop_gradient", "x:aux", InferLikeInput),
    InOrder("reshape", "x shape:host", InferReshape, Defaults<ReshapeAttributes>),
    InOrder("flatten", "x", InferFlatten, Defaults<FlattenAttributes>),
    InOrder("squeeze", "x axes?:host", InferSqueeze),
    InOrder("unsqueeze", "x axes:host", InferUnsqueeze),
    InOrder("align", "x like:type", InferAlign, Defaults<AlignAttributes>),
    Permutation("transpose", "x perm?:host"),
    Permutation("move_axis", "x", Defaults<MoveAttributes>),
    {.name = "expand",
     .signature = "x shape:host",
     .infer = InferExpand,
     .fold = FoldView,
     .work = CopyWork,
     .view = ViewExpanded,
     .passes_through = KeepsShape},
    {.name = "as_strided",
     .signature = "x shape:host strides:host",
     .traits = trait::kSelects,
     .infer = InferAsStrided,
     .work = CopyWork,
     .view = ViewAsStrided},
};

}  // namespace

Ints PermutationOf(const NodeView& transpose) {
  const int rank = transpose.shape(0).rank();
  Ints permutation(rank);
  if (&transpose.op() != &kTranspose) {
    const auto& move = transpose.attributes<MoveAttributes>();
    const int source = NormalizeAxis(move.source, rank);
    std::iota(permutation.begin(), permutation.end(), 0);
    permutation.erase(permutation.begin() + source);
    permutation.insert(permutation.begin() + NormalizeAxis(move.destination, rank), source);
    return permutation;
  }
  for (int axis = 0; axis < rank; ++axis) {
    permutation[axis] = transpose.has(1) ? NormalizeAxis(transpose.value(1)[axis].integer(), rank)
                                         : rank - 1 - axis;
  }
  return permutation;
}

constinit const Op& kAsStrided = Named(kOps, "as_strided");
constinit const Op& kExpand = Named(kOps, "expand");
constinit const Op& kIdentity = Named(kOps, "identity");
constinit const Op& kReshape = Named(kOps, "reshape");
constinit const Op& kShape = Named(kOps, "shape");
constinit const Op& kSqueeze = Named(kOps, "squeeze");
constinit const Op& kTranspose = Named(kOps, "transpose");
constinit const Op& kUnsqueeze = Named(kOps, "unsqueeze");

std::span<const Op> ReshapingOps() { return kOps; }

}  // namespace graphcost::ops
