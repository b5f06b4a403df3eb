#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace graphcost {

// How a tensor's elements are stored. What they are computed in is a kernel's business.
enum class DType : uint8_t {
  kF32,
  kF16,
  kBF16,
  kF64,
  kF8,
  kF8E5M2,
  kF8E8M0,
  kF6,
  kF4,
  kI64,
  kI32,
  kI16,
  kI8,
  kI4,
  kI2,
  kU64,
  kU32,
  kU16,
  kU8,
  kU4,
  kU2,
  kBool,
  kC64,
  kC128,
  kQI32,  // TensorFlow's quantized types: integers that stand for real numbers.
  kQI16,
  kQI8,
  kQU16,
  kQU8,
  kString,
};

enum class NumberKind : uint8_t { kFloat, kSigned, kUnsigned, kBool, kComplex, kNone };

struct DTypeTraits {
  std::string_view name;
  int bits;
  NumberKind kind;
};

// In the order of DType. A string is priced as the pointer that refers to it.
inline constexpr auto kDTypes = std::to_array<DTypeTraits>({
    {"f32", 32, NumberKind::kFloat},    {"f16", 16, NumberKind::kFloat},
    {"bf16", 16, NumberKind::kFloat},   {"f64", 64, NumberKind::kFloat},
    {"f8", 8, NumberKind::kFloat},      {"f8e5m2", 8, NumberKind::kFloat},
    {"f8e8m0", 8, NumberKind::kFloat},  {"f6", 6, NumberKind::kFloat},
    {"f4", 4, NumberKind::kFloat},      {"i64", 64, NumberKind::kSigned},
    {"i32", 32, NumberKind::kSigned},   {"i16", 16, NumberKind::kSigned},
    {"i8", 8, NumberKind::kSigned},     {"i4", 4, NumberKind::kSigned},
    {"i2", 2, NumberKind::kSigned},     {"u64", 64, NumberKind::kUnsigned},
    {"u32", 32, NumberKind::kUnsigned}, {"u16", 16, NumberKind::kUnsigned},
    {"u8", 8, NumberKind::kUnsigned},   {"u4", 4, NumberKind::kUnsigned},
    {"u2", 2, NumberKind::kUnsigned},   {"bool", 8, NumberKind::kBool},
    {"c64", 64, NumberKind::kComplex},  {"c128", 128, NumberKind::kComplex},
    {"qi32", 32, NumberKind::kSigned},  {"qi16", 16, NumberKind::kSigned},
    {"qi8", 8, NumberKind::kSigned},    {"qu16", 16, NumberKind::kUnsigned},
    {"qu8", 8, NumberKind::kUnsigned},  {"string", 64, NumberKind::kNone},
});
static_assert(kDTypes.size() == static_cast<size_t>(DType::kString) + 1);

constexpr const DTypeTraits& TraitsOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }
constexpr std::string_view NameOf(DType dtype) { return TraitsOf(dtype).name; }
constexpr int BitsOf(DType dtype) { return TraitsOf(dtype).bits; }
constexpr double BytesOf(DType dtype) { return BitsOf(dtype) / 8.0; }
constexpr bool IsFloat(DType dtype) { return TraitsOf(dtype).kind == NumberKind::kFloat; }
constexpr bool IsInteger(DType dtype) {
  return TraitsOf(dtype).kind == NumberKind::kSigned ||
         TraitsOf(dtype).kind == NumberKind::kUnsigned;
}
constexpr bool IsQuantized(DType dtype) { return dtype >= DType::kQI32 && dtype <= DType::kQU8; }

// Reads a name in any letter case, or a framework's spelling of it ("float16", "fp16", "half").
std::optional<DType> FindDType(std::string_view name);
// The same, but refuses an unknown name.
DType ParseDType(std::string_view name);

}  // namespace graphcost

template <>
struct fmt::formatter<graphcost::DType> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(graphcost::DType dtype, format_context& context) const;
};
