// Conversions between real numbers and narrow codes, and the packing of those codes.

#include "costmodel/ops/quantization.h"

#include <bit>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

struct QuantizeAttributes {
  std::optional<DType> output_dtype;

  void Describe(Fields& field) { field("output_dtype", output_dtype); }
};

DType ResultType(const NodeView& node, DType fallback) {
  return node.attributes<QuantizeAttributes>().output_dtype.value_or(fallback);
}

void InferQuantize(Inference& node) {
  node.Set(0, ResultType(node, node.has(2) ? node.dtype(2) : DType::kU8), node.shape(0));
}

void InferDequantize(Inference& node) {
  const bool wide_scale = IsFloat(node.dtype(1)) && BitsOf(node.dtype(1)) >= 16;
  node.Set(0, ResultType(node, wide_scale ? node.dtype(1) : DType::kF32), node.shape(0));
}

void InferDynamicQuantize(Inference& node) {
  node.Set(0, DType::kU8, node.shape(0));
  node.Set(1, DType::kF32, Shape());
  node.Set(2, DType::kU8, Shape());
}

// It finds the range of the whole tensor before it converts any of it.
Work DynamicQuantizeWork(const NodeView& node) {
  const Shape& shape = node.shape(0);
  return ReductionWork(form::Reduction::Kind::kReduce, shape, AxisSet::Range(0, shape.rank()),
                       node.op().scalar.ops);
}

void InferDequantizePacked(Inference& node) {
  node.Set(0, ResultType(node, DType::kF32), node.ints(1));
}

// Codes have `bits` bits each, or are packed in groups as the digits of a number in base `radix`.
struct PackAttributes {
  int64_t axis = -1;
  int64_t bits = 0;
  int64_t radix = 0;
  int64_t group_size = 1;
  std::optional<DType> output_dtype;

  void Describe(Fields& field) {
    field("axis", axis);
    field("bits", bits);
    field("radix", radix);
    field("group_size", group_size);
    field("output_dtype", output_dtype);
  }
};

Dim WordsFor(const PackAttributes& packing, Dim codes, DType word) {
  if (packing.bits > 0) return CeilDiv(codes * packing.bits, BitsOf(word));
  Require(packing.radix >= 2 && packing.group_size > 0, "it needs bits, or a radix and group_size");
  Dim patterns = 1;
  for (int64_t digit = 0; digit < packing.group_size; ++digit) patterns = patterns * packing.radix;
  const int64_t group_bits = std::bit_width(static_cast<uint64_t>(patterns - 1));
  return CeilDiv(CeilDiv(codes, packing.group_size) * group_bits, BitsOf(word));
}

void InferPack(Inference& node) {
  const auto& packing = node.attributes<PackAttributes>();
  const DType word = packing.output_dtype.value_or(DType::kU8);
  Dims dims = node.shape(0).ToDims();
  Dim& size = dims[node.shape(0).Axis(packing.axis)];
  size = WordsFor(packing, size, word);
  node.Set(0, word, dims);
}

void InferUnpack(Inference& node) {
  const auto& packing = node.attributes<PackAttributes>();
  const Dim count = node.scalar(1).integer();
  Dims dims = node.shape(0).ToDims();
  Dim& size = dims[node.shape(0).Axis(packing.axis)];
  Require(size == WordsFor(packing, count, node.dtype(0)), "{} words do not hold {} codes", size,
          count);
  size = count;
  node.Set(0, DType::kU8, dims);
}

// A shift and a mask for each code.
Work PackingWork(const NodeView& node) {
  const int64_t codes = std::max(node.input(0).elements(), node.output().elements());
  return {.form = form::Elementwise{.elements = codes},
          .vector_ops = static_cast<double>(codes) * node.op().scalar.ops};
}

constexpr Op Conversion(std::string_view name, void (*infer)(Inference&), float ops) {
  return {.name = name,
          .signature = "x scale:aux zero_point?:aux",
          .traits = trait::kElementwise | trait::kConverts,
          .defaults = Defaults<QuantizeAttributes>,
          .infer = infer,
          .work = ElementwiseWork,
          .scalar = {ops}};
}

constexpr Op Packing(std::string_view name, Signature signature, void (*infer)(Inference&)) {
  return {.name = name,
          .signature = signature,
          .defaults = Defaults<PackAttributes>,
          .infer = infer,
          .work = PackingWork,
          .scalar = {2}};
}

constexpr Op kOps[] = {
    Conversion("quantize", InferQuantize, 4),
    Conversion("dequantize", InferDequantize, 2),
    {.name = "dynamic_quantize",
     .signature = "x",
     .results = 3,
     .infer = InferDynamicQuantize,
     .work = DynamicQuantizeWork,
     .scalar = {6}},
    {.name = "dequantize_packed",
     .signature = "x shape:host scales?:aux",
     .defaults = Defaults<QuantizeAttributes>,
     .infer = InferDequantizePacked,
     .work = PackingWork,
     .scalar = {4}},
    Packing("pack_bits", "x", InferPack),
    Packing("unpack_bits", "x count:host", InferUnpack),
};

}  // namespace

constinit const Op& kDequantize = Named(kOps, "dequantize");
constinit const Op& kDynamicQuantize = Named(kOps, "dynamic_quantize");
constinit const Op& kQuantize = Named(kOps, "quantize");

std::span<const Op> QuantizationOps() { return kOps; }

}  // namespace graphcost::ops
