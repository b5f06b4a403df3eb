#include "costmodel/ops/unary.h"

#include <cmath>

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

using Operands = std::span<const Scalar>;

template <double (*function)(double)>
Scalar OnReal(Operands x) {
  return Scalar::Real(function(x[0].real()), x[0].dynamic());
}

Scalar Negate(Operands x) {
  return x[0].is_real() ? Scalar::Real(-x[0].real(), x[0].dynamic())
                        : Scalar::Int(0 - x[0].integer());
}
Scalar Abs(Operands x) { return x[0] < Scalar() ? Negate(x) : x[0]; }
Scalar Relu(Operands x) { return x[0] < Scalar() ? Scalar::Int({0, x[0].dynamic()}) : x[0]; }
Scalar Not(Operands x) { return Scalar::Int({!x[0].truth(), x[0].dynamic()}); }
Scalar Sign(Operands x) {
  return Scalar::Int({(Scalar() < x[0]) - (x[0] < Scalar()), x[0].dynamic()});
}
double Reciprocal(double x) { return 1 / x; }
double ReciprocalRoot(double x) { return 1 / std::sqrt(x); }
double Square(double x) { return x * x; }

void InferPredicate(Inference& node) { node.Set(0, DType::kBool, node.shape(0)); }

void InferClip(Inference& node) {
  RequireElements(node, 1, 1);
  RequireElements(node, 2, 1);
  node.SetLike(0, 0);
}

void FoldClip(Folding& node) {
  const Scalar* source = node.value(0).data();
  for (Scalar& element : node.Result()) {
    element = *source++;
    if (node.has(1)) element = std::max(element, node.scalar(1));
    if (node.has(2)) element = std::min(element, node.scalar(2));
    element = element.As(node.dtype(0));
  }
}

constexpr Op Unary(std::string_view name, ScalarFunction function, uint32_t traits = 0,
                   void (*infer)(Inference&) = InferLikeInput) {
  return {.name = name,
          .signature = "x",
          .traits = trait::kElementwise | traits,
          .defaults = Defaults<UnaryAttributes>,
          .infer = infer,
          .fold = function.evaluate != nullptr ? FoldElementwise : nullptr,
          .work = ElementwiseWork,
          .scalar = function};
}

constexpr Op Activation(std::string_view name, ScalarFunction function) {
  return Unary(name, function, trait::kActivation);
}
constexpr Op Predicate(std::string_view name) { return Unary(name, {}, 0, InferPredicate); }

constexpr Op kOps[] = {
    Unary("abs", {1, 0, Abs}),
    Unary("neg", {1, 0, Negate}),
    Unary("sign", {2, 0, Sign}),
    Unary("ceil", {1, 0, OnReal<std::ceil>}),
    Unary("floor", {1, 0, OnReal<std::floor>}),
    Unary("round", {1, 0, OnReal<std::nearbyint>}),
    Unary("not", {1, 0, Not}),
    Unary("bitwise_not", {1}),
    Unary("square", {1, 0, OnReal<Square>}),
    Unary("reciprocal", {1, 1, OnReal<Reciprocal>}),
    Unary("sqrt", {2, 1, OnReal<std::sqrt>}),
    Unary("rsqrt", {1, 1, OnReal<ReciprocalRoot>}),
    Unary("exp", {2, 1, OnReal<std::exp>}),
    Unary("expm1", {6, 1}),
    Unary("log", {2, 1, OnReal<std::log>}),
    Unary("log1p", {8, 1}),
    Unary("erf", {12, 1}),
    Unary("sin", {8, 1}),
    Unary("cos", {8, 1}),
    Unary("tan", {12, 1}),
    Unary("asin", {12, 1}),
    Unary("acos", {12, 1}),
    Unary("atan", {12, 1}),
    Unary("sinh", {6, 2}),
    Unary("cosh", {6, 2}),
    Unary("asinh", {12, 2}),
    Unary("acosh", {12, 2}),
    Unary("atanh", {12, 2}),
    Unary("fake_quantize", {5}),
    Unary("check_numerics", {1}),
    Predicate("is_nan"),
    Predicate("is_inf"),
    Predicate("is_finite"),
    Activation("relu", {1, 0, Relu}),
    Activation("relu6", {2}),
    Activation("leaky_relu", {2}),
    Activation("thresholded_relu", {2}),
    Activation("shrink", {4}),
    Activation("elu", {5, 1}),
    Activation("celu", {6, 1}),
    Activation("selu", {6, 1}),
    Activation("sigmoid", {4, 2}),
    Activation("tanh", {6, 2}),
    Activation("hard_sigmoid", {4}),
    Activation("hard_swish", {5}),
    Activation("silu", {5, 2}),
    Activation("gelu", {16, 1}),
    Activation("gelu_tanh", {13, 2}),
    Activation("softplus", {6, 2}),
    Activation("softsign", {4, 1}),
    Activation("mish", {13, 4}),
    {.name = "clip",
     .signature = "x min?:aux max?:aux",
     .traits = trait::kElementwise | trait::kActivation,
     .infer = InferClip,
     .fold = FoldClip,
     .work = ElementwiseWork,
     .scalar = {2}},
};

}  // namespace

constinit const Op& kClip = Named(kOps, "clip");
constinit const Op& kErf = Named(kOps, "erf");
constinit const Op& kGelu = Named(kOps, "gelu");
constinit const Op& kGeluTanh = Named(kOps, "gelu_tanh");
constinit const Op& kHardSigmoid = Named(kOps, "hard_sigmoid");
constinit const Op& kHardSwish = Named(kOps, "hard_swish");
constinit const Op& kIsNan = Named(kOps, "is_nan");
constinit const Op& kLeakyRelu = Named(kOps, "leaky_relu");
constinit const Op& kMish = Named(kOps, "mish");
constinit const Op& kRelu = Named(kOps, "relu");
constinit const Op& kSigmoid = Named(kOps, "sigmoid");
constinit const Op& kSilu = Named(kOps, "silu");
constinit const Op& kSoftplus = Named(kOps, "softplus");
constinit const Op& kSqrt = Named(kOps, "sqrt");
constinit const Op& kTanh = Named(kOps, "tanh");

std::span<const Op> UnaryOps() { return kOps; }

}  // namespace graphcost::ops
