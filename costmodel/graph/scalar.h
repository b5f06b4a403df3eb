#pragma once

#include <bit>
#include <cstdint>

#include "costmodel/graph/dim.h"
#include "costmodel/graph/dtype.h"

namespace graphcost {

// One element of a tensor whose value is known, or one number of an attribute. Booleans are the
// integers 0 and 1. Like a Dim, it remembers whether it depends on an open dimension.
class Scalar {
 public:
  constexpr Scalar() = default;
  static constexpr Scalar Int(Dim value) { return {value.size(), false, value.dynamic()}; }
  static constexpr Scalar Real(double value, bool dynamic = false) {
    return {std::bit_cast<int64_t>(value), true, dynamic};
  }

  bool is_real() const { return is_real_; }
  bool dynamic() const { return dynamic_; }
  double real() const {
    return is_real_ ? std::bit_cast<double>(bits_) : static_cast<double>(bits_);
  }
  // A real is rounded toward zero, and saturates.
  Dim integer() const { return {is_real_ ? Truncated() : bits_, dynamic_}; }
  bool truth() const { return real() != 0; }

  // The value that a cast to `dtype` leaves. Types narrower than f32 round as f32 does.
  Scalar As(DType dtype) const;

  friend bool operator==(Scalar a, Scalar b) {
    return a.is_real_ || b.is_real_ ? a.real() == b.real() : a.bits_ == b.bits_;
  }
  friend bool operator<(Scalar a, Scalar b) {
    return a.is_real_ || b.is_real_ ? a.real() < b.real() : a.bits_ < b.bits_;
  }

 private:
  constexpr Scalar(int64_t bits, bool is_real, bool dynamic)
      : bits_(bits), is_real_(is_real), dynamic_(dynamic) {}

  int64_t Truncated() const;

  int64_t bits_ = 0;
  bool is_real_ = false;
  bool dynamic_ = false;
};

}  // namespace graphcost
