#include "costmodel/ops/registry.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/suggest.h"
#include "costmodel/ops/attention.h"
#include "costmodel/ops/backward.h"
#include "costmodel/ops/bias.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/cast.h"
#include "costmodel/ops/convolution.h"
#include "costmodel/ops/detection.h"
#include "costmodel/ops/einsum.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/generation.h"
#include "costmodel/ops/gradient_shapes.h"
#include "costmodel/ops/gradients.h"
#include "costmodel/ops/indexing.h"
#include "costmodel/ops/loss.h"
#include "costmodel/ops/masked_slicing.h"
#include "costmodel/ops/normalization.h"
#include "costmodel/ops/pooling.h"
#include "costmodel/ops/product.h"
#include "costmodel/ops/quantization.h"
#include "costmodel/ops/random.h"
#include "costmodel/ops/rearranging.h"
#include "costmodel/ops/recurrent.h"
#include "costmodel/ops/reduction.h"
#include "costmodel/ops/resampling.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/ops/signal.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/ops/structure.h"
#include "costmodel/ops/unary.h"
#include "costmodel/ops/updates.h"
#include "costmodel/ops/winograd.h"

namespace graphcost::ops {
namespace {

// clang-format off
constexpr std::span<const Op> (*kFamilies[])() = {
    AttentionOps,
    BackwardOps,
    BiasOps,
    BinaryOps,
    CastOps,
    ConvolutionOps,
    DetectionOps,
    EinsumOps,
    FusionOps,
    GenerationOps,
    GradientOps,
    GradientShapeOps,
    IndexingOps,
    LossOps,
    MaskedSlicingOps,
    NormalizationOps,
    PoolingOps,
    ProductOps,
    QuantizationOps,
    RandomOps,
    RearrangingOps,
    RecurrentOps,
    ReductionOps,
    ResamplingOps,
    ReshapingOps,
    SignalOps,
    SlicingOps,
    StructureOps,
    UnaryOps,
    UpdateOps,
    WinogradOps,
};
// clang-format on

}  // namespace

std::span<const Op* const> All() {
  static const std::vector<const Op*> all = [] {
    std::vector<const Op*> ops;
    for (const auto family : kFamilies) {
      for (const Op& op : family()) ops.push_back(&op);
    }
    std::ranges::sort(ops, {}, &Op::name);
    return ops;
  }();
  return all;
}

const Op* Find(std::string_view name) {
  const auto found = std::ranges::lower_bound(All(), name, {}, &Op::name);
  return found != All().end() && (*found)->name == name ? *found : nullptr;
}

std::vector<const Op*> GetEach(std::string_view names) {
  std::vector<const Op*> ops;
  for (const auto name : std::views::split(names, ' '))
    ops.push_back(&Get({name.begin(), name.end()}));
  return ops;
}

const Op& Get(std::string_view name) {
  if (const Op* op = Find(name)) return *op;
  std::vector<std::string_view> names;
  for (const Op* op : All()) names.push_back(op->name);
  Fail("unknown op '{}'{}", name, Suggest(name, names));
}

}  // namespace graphcost::ops
