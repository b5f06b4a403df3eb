#include "costmodel/ops/cast.h"

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

DType Target(const NodeView& node) {
  const std::optional<DType> to = node.attributes<CastAttributes>().to;
  Require(to.has_value(), "attribute 'to' is missing");
  return *to;
}

void InferCast(Inference& node) { node.Set(0, Target(node), node.shape(0)); }
void InferCastLike(Inference& node) { node.Set(0, node.dtype(1), node.shape(0)); }

// Between types of different widths, the last axis holds the parts of the wider one.
void InferBitcast(Inference& node) {
  const int from = BitsOf(node.dtype(0));
  const int to = BitsOf(Target(node));
  Dims dims = node.shape(0).ToDims();
  if (from > to) dims.push_back(from / to);
  if (from < to) {
    Require(!dims.empty() && dims.back() == to / from, "the last axis of {} must be {}", dims,
            to / from);
    dims.pop_back();
  }
  node.Set(0, Target(node), dims);
}

// The same bytes under another type. A shape may leave some out, such as the padding of blocks.
void InferReinterpret(Inference& node) {
  const DType to = Target(node);
  Dims dims = node.has(1) ? node.ints(1) : node.shape(0, 1, kMaxRank).ToDims();
  if (!node.has(1)) dims.back() = dims.back() * BitsOf(node.dtype(0)) / BitsOf(to);
  node.Set(0, to, dims);
  Require(node.output().bytes() <= node.input(0).bytes(), "{}{} is too small to hold {}{}",
          node.dtype(0), node.shape(0), to, dims);
}

bool ViewReinterpreted(const NodeView& node, Ints& strides) {
  return std::exchange(strides, DenseStrides(node.output().shape)) == DenseStrides(node.shape(0));
}

void FoldCast(Folding& node) {
  const Scalar* source = node.value(0).data();
  for (Scalar& element : node.Result()) element = source++->As(node.output().dtype);
}

bool KeepsType(const NodeView& node) { return node.dtype(0) == node.output().dtype; }

constexpr Op kOps[] = {
    {.name = "cast",
     .signature = "x",
     .traits = trait::kElementwise | trait::kConverts,
     .defaults = Defaults<CastAttributes>,
     .infer = InferCast,
     .fold = FoldCast,
     .work = ElementwiseWork,
     .passes_through = KeepsType},
    {.name = "cast_like",
     .signature = "x like:type",
     .traits = trait::kElementwise | trait::kConverts,
     .infer = InferCastLike,
     .fold = FoldCast,
     .work = ElementwiseWork,
     .passes_through = KeepsType},
    {.name = "bitcast",
     .signature = "x",
     .defaults = Defaults<CastAttributes>,
     .infer = InferBitcast,
     .work = CopyWork},
    {.name = "reinterpret",
     .signature = "x shape?:host",
     .defaults = Defaults<CastAttributes>,
     .infer = InferReinterpret,
     .work = CopyWork,
     .view = ViewReinterpreted},
};

}  // namespace

constinit const Op& kCast = Named(kOps, "cast");
constinit const Op& kCastLike = Named(kOps, "cast_like");
constinit const Op& kReinterpret = Named(kOps, "reinterpret");

std::span<const Op> CastOps() { return kOps; }

}  // namespace graphcost::ops
