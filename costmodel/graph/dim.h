#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdint>

namespace graphcost {

// A size. Its arithmetic refuses to overflow, and remembers whether the result is dynamic: whether
// it depends on a dimension that the file leaves open.
class Dim {
 public:
  constexpr Dim(int64_t size = 0, bool dynamic = false) : size_(size), dynamic_(dynamic) {}

  constexpr operator int64_t() const { return size_; }
  constexpr int64_t size() const { return size_; }
  constexpr bool dynamic() const { return dynamic_; }

 private:
  int64_t size_;
  bool dynamic_;
};

[[noreturn]] void FailArithmetic(int64_t a, char operation, int64_t b);

template <typename A, typename B>
concept DimOperands = (std::same_as<A, Dim> && (std::same_as<B, Dim> || std::integral<B>)) ||
                      (std::integral<A> && std::same_as<B, Dim>);

constexpr bool EitherDynamic(Dim a, Dim b) { return a.dynamic() || b.dynamic(); }

template <typename A, DimOperands<A> B>
Dim operator+(A a, B b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(Dim(a).size(), Dim(b).size(), &sum)) FailArithmetic(a, '+', b);
  return {sum, EitherDynamic(a, b)};
}

template <typename A, DimOperands<A> B>
Dim operator-(A a, B b) {
  int64_t difference = 0;
  if (__builtin_sub_overflow(Dim(a).size(), Dim(b).size(), &difference)) FailArithmetic(a, '-', b);
  return {difference, EitherDynamic(a, b)};
}

template <typename A, DimOperands<A> B>
Dim operator*(A a, B b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(Dim(a).size(), Dim(b).size(), &product)) FailArithmetic(a, '*', b);
  return {product, EitherDynamic(a, b)};
}

// Rounds toward zero.
template <typename A, DimOperands<A> B>
Dim operator/(A a, B b) {
  const int64_t dividend = a;
  const int64_t divisor = b;
  if (divisor == 0 || (divisor == -1 && dividend == INT64_MIN)) FailArithmetic(a, '/', b);
  return {dividend / divisor, EitherDynamic(a, b)};
}

template <typename A, DimOperands<A> B>
Dim operator%(A a, B b) {
  return a - a / b * b;
}

inline Dim CeilDiv(Dim a, Dim b) {
  const Dim quotient = a / b;
  const bool rounded_down = quotient * b != a && (a < 0) == (b < 0);
  return rounded_down ? quotient + 1 : quotient;
}

inline Dim Min(Dim a, Dim b) { return {a < b ? a : b, EitherDynamic(a, b)}; }
inline Dim Max(Dim a, Dim b) { return {a < b ? b : a, EitherDynamic(a, b)}; }

}  // namespace graphcost

template <>
struct fmt::formatter<graphcost::Dim> : fmt::formatter<long long> {
  format_context::iterator format(graphcost::Dim dim, format_context& context) const;
};
