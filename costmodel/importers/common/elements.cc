#include "costmodel/importers/common/elements.h"

#include <algorithm>
#include <cmath>

#include "costmodel/importers/common/wire.h"

namespace graphcost {
namespace {

// Shape arithmetic needs no more, and anything larger is a weight.
constexpr int64_t kMaxIntegers = 4096;
constexpr int64_t kMaxFloats = 64;

double FromHalf(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10) & 0x1f;
  const auto fraction = static_cast<double>(bits & 0x3ff);
  double magnitude = std::ldexp(fraction + (exponent > 0 ? 0x400 : 0), std::max(exponent, 1) - 25);
  if (exponent == 0x1f) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

Scalar Decode(uint64_t bits, DType dtype) {
  if (dtype == DType::kF16) return Scalar::Real(FromHalf(bits));
  if (dtype == DType::kF64) return Scalar::Real(std::bit_cast<double>(bits));
  if (!IsFloat(dtype)) return Scalar::Int(static_cast<int64_t>(bits)).As(dtype);
  return Scalar::Real(std::bit_cast<float>(static_cast<uint32_t>(bits << (32 - BitsOf(dtype)))));
}

bool IsWorthReading(const Tensor& tensor) {
  const int bits = BitsOf(tensor.dtype);
  if (IsFloat(tensor.dtype)) return bits >= 16 && tensor.elements() <= kMaxFloats;
  const bool whole = IsInteger(tensor.dtype) || tensor.dtype == DType::kBool;
  return whole && bits >= 8 && tensor.elements() <= kMaxIntegers;
}

const Scalar* DecodeAll(std::string_view bytes, const Tensor& tensor, Arena& arena) {
  const size_t width = BitsOf(tensor.dtype) / 8;
  if (!IsWorthReading(tensor) || bytes.size() != tensor.elements() * width) return nullptr;
  const std::span<Scalar> elements = arena.Allocate<Scalar>(tensor.elements());
  for (Scalar& element : elements) element = Decode(TakeLittleEndian(bytes, width), tensor.dtype);
  return elements.data();
}

}  // namespace graphcost
