#include "costmodel/graph/scalar.h"

#include <cmath>

namespace graphcost {

int64_t Scalar::Truncated() const {
  const double value = real();
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return INT64_MAX;
  return value <= -0x1p63 ? INT64_MIN : static_cast<int64_t>(value);
}

Scalar Scalar::As(DType dtype) const {
  if (dtype == DType::kI64) return Int(integer());
  if (dtype == DType::kBool) return Int({truth(), dynamic_});
  if (!IsInteger(dtype)) {
    return Real(dtype == DType::kF64 ? real() : static_cast<float>(real()), dynamic_);
  }
  const int unused_bits = 64 - BitsOf(dtype);
  const uint64_t kept = static_cast<uint64_t>(integer().size()) << unused_bits;
  const bool is_signed = TraitsOf(dtype).kind == NumberKind::kSigned;
  return Int({is_signed ? static_cast<int64_t>(kept) >> unused_bits
                        : static_cast<int64_t>(kept >> unused_bits),
              dynamic_});
}

}  // namespace graphcost
