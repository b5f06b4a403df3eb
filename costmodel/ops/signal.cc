// Fourier transforms and their tables. A signal's last axis is 1 when real and 2 when complex.

#include "costmodel/ops/signal.h"

#include <algorithm>
#include <cmath>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

// The usual count for a complex transform of n points is 5 n log2(n). A real one takes half.
Work TransformWork(int64_t outer, int64_t length, int64_t inner, bool real) {
  const double points =
      static_cast<double>(outer) * static_cast<double>(length) * static_cast<double>(inner);
  return {.form = form::Reduction{form::Reduction::Kind::kScan, outer, length, inner},
          .vector_ops = (real ? 2.5 : 5) * points * std::log2(length)};
}

void RequireSignal(const Shape& shape) {
  Require(shape.back() == 1 || shape.back() == 2, "the last axis of {} must be 1 or 2", shape);
}

struct DftAttributes {
  bool inverse = false;
  bool onesided = false;

  void Describe(Fields& field) {
    field("inverse", inverse);
    field("onesided", onesided);
  }
};

struct Transform {
  explicit Transform(const NodeView& node) {
    const auto& attributes = node.attributes<DftAttributes>();
    const Shape& signal = node.shape(0, 2, kMaxRank);
    RequireSignal(signal);
    gives_real = attributes.onesided && attributes.inverse;
    axis = signal.Axis(node.has(2) ? node.scalar(2).integer() : Dim(-2));
    Require(axis != signal.rank() - 1, "the last axis holds the parts of complex numbers");
    length = gives_real ? 2 * (signal[axis] - 1) : signal[axis];
    if (node.has(1)) length = node.scalar(1).integer();
    Require(length > 0, "its length {} is not positive", length);
  }

  bool gives_real;
  int axis;
  Dim length;
};

void InferDft(Inference& node) {
  const auto& attributes = node.attributes<DftAttributes>();
  const Transform transform(node);
  const bool halved = attributes.onesided && !attributes.inverse;
  Dims dims = node.shape(0).ToDims();
  dims[transform.axis] = halved ? transform.length / 2 + 1 : transform.length;
  dims.back() = transform.gives_real ? 1 : 2;
  node.Set(0, node.dtype(0), dims);
}

Work DftWork(const NodeView& node) {
  const Shape& shape = node.shape(0);
  const Transform transform(node);
  return TransformWork(shape.Product(0, transform.axis), transform.length,
                       shape.Product(transform.axis + 1, shape.rank() - 1),
                       transform.gives_real || shape.back() == 1);
}

struct StftAttributes {
  bool onesided = true;

  void Describe(Fields& field) { field("onesided", onesided); }
};

Dim FrameLength(const NodeView& node) {
  if (node.has(3)) return node.scalar(3).integer();
  return node.has(2) ? node.shape(2, 1, 1)[0] : node.shape(0)[1];
}

void InferStft(Inference& node) {
  // PyTorch exports a real signal without the last axis.
  const Shape& signal = node.shape(0, 2, 3);
  if (signal.rank() == 3) RequireSignal(signal);
  const Dim step = node.scalar(1).integer();
  const Dim length = FrameLength(node);
  Require(step > 0 && length > 0 && length <= signal[1],
          "frames of {} at steps of {} do not suit {}", length, step, signal);
  const Dim bins = node.attributes<StftAttributes>().onesided ? length / 2 + 1 : length;
  node.Set(0, node.dtype(0), {signal[0], (signal[1] - length) / step + 1, bins, 2});
}

Work StftWork(const NodeView& node) {
  const Shape& signal = node.shape(0);
  return TransformWork(node.output().shape.Product(0, 2), FrameLength(node), 1,
                       signal.rank() == 2 || signal.back() == 1);
}

struct TableAttributes {
  std::optional<DType> dtype;

  void Describe(Fields& field) { field("dtype", dtype); }
};

DType TableType(const NodeView& node) {
  return node.attributes<TableAttributes>().dtype.value_or(DType::kF32);
}

void InferWindow(Inference& node) { node.Set(0, TableType(node), {node.scalar(0).integer()}); }
void InferMelWeights(Inference& node) {
  node.Set(0, TableType(node), {node.scalar(1).integer() / 2 + 1, node.scalar(0).integer()});
}

constexpr Op Table(std::string_view name, Signature signature, void (*infer)(Inference&)) {
  return {.name = name,
          .signature = signature,
          .defaults = Defaults<TableAttributes>,
          .infer = infer,
          .work = ElementwiseWork,
          .scalar = {10, 1}};
}

constexpr Op kOps[] = {
    {.name = "dft",
     .signature = "x length?:host axis?:host",
     .defaults = Defaults<DftAttributes>,
     .infer = InferDft,
     .work = DftWork},
    {.name = "stft",
     .signature = "x frame_step:host window?:aux frame_length?:host",
     .defaults = Defaults<StftAttributes>,
     .infer = InferStft,
     .work = StftWork},
    Table("window_function", "size:host", InferWindow),
    Table("mel_weights", "bins:host dft_length:host", InferMelWeights),
};

}  // namespace

std::span<const Op> SignalOps() { return kOps; }

}  // namespace graphcost::ops
