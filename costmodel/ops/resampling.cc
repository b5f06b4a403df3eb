// Ops that read an image between its positions.

#include "costmodel/ops/resampling.h"

#include <algorithm>
#include <cmath>

#include "costmodel/ops/common.h"
#include "costmodel/ops/window.h"

namespace graphcost::ops {
namespace {

enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };

void DescribeMode(Fields& field, Interpolation& mode) {
  field("mode", mode, {"nearest", "linear", "cubic"});
}

// Each result is a weighted sum of the neighbours on `axes` axes.
Work InterpolationWork(const NodeView& node, Interpolation mode, int64_t axes, int64_t run) {
  Work work = MovementWork(node.output().elements(), run);
  if (mode == Interpolation::kNearest) return work;
  const double taps = std::pow(mode == Interpolation::kLinear ? 2 : 4, axes);
  work.vector_ops = 2 * taps * static_cast<double>(node.output().elements());
  return work;
}

struct ResizeAttributes {
  enum class Policy : uint8_t { kStretch, kNotLarger, kNotSmaller };

  Interpolation mode = Interpolation::kNearest;
  Policy policy = Policy::kStretch;

  void Describe(Fields& field) {
    DescribeMode(field, mode);
    field("keep_aspect_ratio_policy", policy, {"stretch", "not_larger", "not_smaller"});
  }
};

enum ResizeSlot : size_t { kScales = 1, kSizes, kAxes };

// Runtimes multiply in single precision, in which 0.7 times 10 is 7.
Dim Scaled(Dim size, Scalar scale) {
  Require(scale.real() > 0, "the scale {} is not positive", scale.real());
  const Scalar exact =
      Scalar::Real(static_cast<double>(size) * scale.real(), size.dynamic() || scale.dynamic());
  return (exact.real() < 0x1p24 ? exact.As(DType::kF32) : exact).integer();
}

// Scales all the sizes by one ratio: the least or greatest of those asked for.
Dims KeepAspect(const Dims& sizes, const Dims& wanted, bool least) {
  double ratio = least ? INFINITY : 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const double own = static_cast<double>(wanted[i]) / static_cast<double>(Max(sizes[i], 1));
    ratio = least ? std::min(ratio, own) : std::max(ratio, own);
  }
  Dims result;
  for (const Dim size : sizes) {
    result.push_back(
        Scalar::Real(ratio * static_cast<double>(size) + 0.5, size.dynamic()).integer());
  }
  return result;
}

void InferResize(Inference& node) {
  using Policy = ResizeAttributes::Policy;
  const Shape& shape = node.shape(0);
  const Ints axes = NamedAxes(node, kAxes, shape.rank());
  Dims sizes;
  for (const int64_t axis : axes) sizes.push_back(shape[axis]);
  // Older files pass an empty list for the one that they do not use.
  if (node.has(kSizes) && node.input(kSizes).elements() > 0) {
    RequireElements(node, kSizes, std::ssize(axes));
    const Policy policy = node.attributes<ResizeAttributes>().policy;
    sizes = policy == Policy::kStretch
                ? node.ints(kSizes)
                : KeepAspect(sizes, node.ints(kSizes), policy == Policy::kNotLarger);
  } else {
    Require(node.has(kScales), "it needs scales or sizes");
    RequireElements(node, kScales, std::ssize(axes));
    for (size_t i = 0; i < axes.size(); ++i) sizes[i] = Scaled(sizes[i], node.value(kScales)[i]);
  }
  Dims dims = shape.ToDims();
  for (size_t i = 0; i < axes.size(); ++i) dims[axes[i]] = sizes[i];
  node.Set(0, node.dtype(0), dims);
}

Work ResizeWork(const NodeView& node) {
  const Shape& from = node.shape(0);
  const Shape& to = node.output().shape;
  int resized = 0;
  for (int axis = 0; axis < from.rank(); ++axis) resized += from[axis] != to[axis];
  return InterpolationWork(node, node.attributes<ResizeAttributes>().mode, resized,
                           CommonRun(from, to));
}

struct GridAttributes {
  Interpolation mode = Interpolation::kLinear;

  void Describe(Fields& field) { DescribeMode(field, mode); }
};

void InferGridSample(Inference& node) {
  const Image image(node.shape(0), ImageLayout::kNchw);
  const int rank = node.shape(0).rank();
  const Shape& grid = node.shape(1, rank, rank);
  Require(grid[0] == image.batch && grid.back() == rank - 2, "the grid {} does not suit {}", grid,
          node.shape(0));
  node.Set(0, node.dtype(0), image.With(image.channels, grid.Axes(1, rank - 1)));
}

Work GridSampleWork(const NodeView& node) {
  return InterpolationWork(node, node.attributes<GridAttributes>().mode, node.shape(1).back(),
                           node.output().shape.back());
}

void InferAffineGrid(Inference& node) {
  const Shape& theta = node.shape(0, 3, 3);
  Dims dims = node.ints(1);
  Require(theta[1] + 2 == std::ssize(dims) && theta[2] == theta[1] + 1 && dims[0] == theta[0],
          "the transforms {} do not suit the size {}", theta, dims);
  dims.erase(dims.begin() + 1);
  dims.push_back(theta[1]);
  node.Set(0, node.dtype(0), dims);
}

Work AffineGridWork(const NodeView& node) {
  const int64_t elements = node.output().elements();
  return {
      .form = form::Elementwise{.elements = elements},
      .vector_ops = 2 * static_cast<double>(node.shape(0).back()) * static_cast<double>(elements)};
}

constexpr Op kOps[] = {
    {.name = "resize",
     .signature = "x scales?:host sizes?:host axes?:host roi?:host",
     .defaults = Defaults<ResizeAttributes>,
     .infer = InferResize,
     .work = ResizeWork},
    {.name = "grid_sample",
     .signature = "x grid:aux",
     .defaults = Defaults<GridAttributes>,
     .infer = InferGridSample,
     .work = GridSampleWork},
    {.name = "affine_grid",
     .signature = "theta size:host",
     .infer = InferAffineGrid,
     .work = AffineGridWork},
};

}  // namespace

constinit const Op& kResize = Named(kOps, "resize");

std::span<const Op> ResamplingOps() { return kOps; }

}  // namespace graphcost::ops
