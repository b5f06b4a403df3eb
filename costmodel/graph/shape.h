#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "costmodel/graph/arena.h"
#include "costmodel/graph/dim.h"

namespace graphcost {

inline constexpr int kMaxRank = 32;
// Up to here every count is exact as a JSON number.
inline constexpr int64_t kMaxElements = int64_t{1} << 53;

// A shape under construction, or any short list of sizes.
using Dims = absl::InlinedVector<Dim, 8>;

// The sizes of a tensor's axes: an immutable view of its graph's arena, cheap to copy.
class Shape {
 public:
  Shape() = default;  // A scalar.
  // Refuses negative sizes, and ranks and element counts past the limits.
  Shape(absl::Span<const Dim> dims, Arena& arena);

  int rank() const { return static_cast<int>(dims_.size()); }
  int64_t elements() const { return elements_; }
  Dim operator[](size_t axis) const { return dims_[axis]; }
  Dim back(int skipped = 0) const { return dims_[dims_.size() - 1 - skipped]; }
  const Dim* begin() const { return dims_.data(); }
  const Dim* end() const { return dims_.data() + dims_.size(); }

  // The axes from `first` up to, and without, `last`.
  absl::Span<const Dim> Axes(int first, int last) const {
    return {begin() + first, static_cast<size_t>(last - first)};
  }
  Dim Product(int first, int last) const;
  absl::Span<const Dim> dims() const { return {dims_.data(), dims_.size()}; }
  Dims ToDims() const { return {begin(), end()}; }

  // The position of an axis that may be counted from the end. Refuses one out of range.
  int Axis(int64_t axis) const;

  // Compares sizes alone.
  friend bool operator==(const Shape& a, const Shape& b);

 private:
  std::span<const Dim> dims_;
  int64_t elements_ = 1;
};

int NormalizeAxis(int64_t axis, int rank);
Dim Product(absl::Span<const Dim> dims);

// As in "[8, 3, 224, 224]".
std::string ToString(absl::Span<const Dim> dims);

}  // namespace graphcost

template <>
struct fmt::formatter<graphcost::Dims> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(const graphcost::Dims& dims, format_context& context) const;
};

template <>
struct fmt::formatter<graphcost::Shape> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(const graphcost::Shape& shape, format_context& context) const;
};
