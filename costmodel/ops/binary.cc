#include "costmodel/ops/binary.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

using Operands = std::span<const Scalar>;

bool Dynamic(Operands x) { return std::ranges::any_of(x, &Scalar::dynamic); }

// `Function` takes two doubles, or two Dims when both operands are integers.
template <typename Function>
Scalar Arithmetic(Operands x) {
  Scalar result = x[0];
  for (const Scalar next : x.subspan(1)) {
    result = result.is_real() || next.is_real()
                 ? Scalar::Real(Function()(result.real(), next.real()), Dynamic(x))
                 : Scalar::Int(Function()(result.integer(), next.integer()));
  }
  return result;
}

struct FloorDiv {
  double operator()(double a, double b) const { return std::floor(a / b); }
  Dim operator()(Dim a, Dim b) const { return 0 - CeilDiv(0 - a, b); }
};
struct FloorMod {
  auto operator()(auto a, auto b) const { return a - FloorDiv()(a, b) * b; }
};
struct TruncatedMod {
  double operator()(double a, double b) const { return std::fmod(a, b); }
  Dim operator()(Dim a, Dim b) const { return a % b; }
};
struct Least {
  double operator()(double a, double b) const { return std::min(a, b); }
  Dim operator()(Dim a, Dim b) const { return Min(a, b); }
};
struct Greatest {
  double operator()(double a, double b) const { return std::max(a, b); }
  Dim operator()(Dim a, Dim b) const { return Max(a, b); }
};

template <typename Relation>
Scalar Compare(Operands x) {
  const bool holds = x[0].is_real() || x[1].is_real()
                         ? Relation()(x[0].real(), x[1].real())
                         : Relation()(x[0].integer().size(), x[1].integer().size());
  return Scalar::Int({holds, Dynamic(x)});
}

Scalar Power(Operands x) { return Scalar::Real(std::pow(x[0].real(), x[1].real()), Dynamic(x)); }
Scalar Select(Operands x) { return x[0].truth() ? x[1] : x[2]; }

// Floats win over integers, tensors over scalars, and wide types over narrow ones.
DType Promoted(const NodeView& node, size_t first_slot) {
  const auto precedence = [&](size_t slot) {
    return std::tuple(IsFloat(node.dtype(slot)), node.shape(slot).rank() > 0,
                      BitsOf(node.dtype(slot)));
  };
  size_t winner = first_slot;
  for (size_t slot = first_slot + 1; slot < node.input_count(); ++slot) {
    if (precedence(slot) > precedence(winner)) winner = slot;
  }
  return node.dtype(winner);
}

void InferPromoted(Inference& node) { InferBroadcast(node, Promoted(node, 0)); }
void InferLikeFirst(Inference& node) { InferBroadcast(node, node.dtype(0)); }
void InferBool(Inference& node) { InferBroadcast(node, DType::kBool); }
void InferWhere(Inference& node) { InferBroadcast(node, Promoted(node, 1)); }

constexpr Op Binary(std::string_view name, ScalarFunction function, uint32_t traits = 0,
                    void (*infer)(Inference&) = InferPromoted, Signature signature = "a b") {
  return {.name = name,
          .signature = signature,
          .traits = trait::kElementwise | traits,
          .infer = infer,
          .fold = function.evaluate != nullptr ? FoldElementwise : nullptr,
          .work = ElementwiseWork,
          .scalar = function};
}

using trait::kCommutative;

constexpr Op Variadic(std::string_view name, ScalarFunction function) {
  return Binary(name, function, kCommutative, InferPromoted, "operands...");
}

template <typename Relation>
constexpr Op Comparison(std::string_view name, uint32_t traits = 0) {
  return Binary(name, {1, 0, Compare<Relation>}, traits, InferBool);
}

constexpr Op kOps[] = {
    Binary("add", {1, 0, Arithmetic<std::plus<>>}, kCommutative),
    Binary("sub", {1, 0, Arithmetic<std::minus<>>}),
    Binary("mul", {1, 0, Arithmetic<std::multiplies<>>}, kCommutative),
    Binary("div", {2, 1, Arithmetic<std::divides<>>}),
    Binary("floor_div", {3, 1, Arithmetic<FloorDiv>}),
    Binary("mod", {5, 1, Arithmetic<FloorMod>}),
    Binary("fmod", {5, 1, Arithmetic<TruncatedMod>}),
    Binary("pow", {6, 2, Power}, 0, InferLikeFirst),
    Binary("atan2", {14, 2}),
    Binary("squared_difference", {2}, kCommutative),
    Binary("prelu", {2}, trait::kActivation, InferLikeFirst, "x slope"),
    Binary("swiglu", {6, 2}),
    Binary("geglu", {17, 1}),
    Binary("bitwise_and", {1}, kCommutative),
    Binary("bitwise_or", {1}, kCommutative),
    Binary("bitwise_xor", {1}, kCommutative),
    Binary("shift_left", {1}, 0, InferLikeFirst),
    Binary("shift_right", {1}, 0, InferLikeFirst),
    Variadic("add_n", {1, 0, Arithmetic<std::plus<>>}),
    Variadic("mean_n", {1}),
    Variadic("min", {1, 0, Arithmetic<Least>}),
    Variadic("max", {1, 0, Arithmetic<Greatest>}),
    Comparison<std::equal_to<>>("equal", kCommutative),
    Comparison<std::not_equal_to<>>("not_equal", kCommutative),
    Comparison<std::less<>>("less"),
    Comparison<std::less_equal<>>("less_equal"),
    Comparison<std::greater<>>("greater"),
    Comparison<std::greater_equal<>>("greater_equal"),
    Comparison<std::logical_and<>>("and", kCommutative),
    Comparison<std::logical_or<>>("or", kCommutative),
    Comparison<std::not_equal_to<>>("xor", kCommutative),
    Binary("where", {1, 0, Select}, 0, InferWhere, "condition:aux a b"),
};

}  // namespace

constinit const Op& kAdd = Named(kOps, "add");
constinit const Op& kDiv = Named(kOps, "div");
constinit const Op& kMax = Named(kOps, "max");
constinit const Op& kMin = Named(kOps, "min");
constinit const Op& kMul = Named(kOps, "mul");
constinit const Op& kPow = Named(kOps, "pow");
constinit const Op& kPRelu = Named(kOps, "prelu");
constinit const Op& kSub = Named(kOps, "sub");
constinit const Op& kWhere = Named(kOps, "where");

std::span<const Op> BinaryOps() { return kOps; }

}  // namespace graphcost::ops
