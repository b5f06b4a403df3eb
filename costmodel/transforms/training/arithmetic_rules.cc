// Gradients of elementwise ops and reductions.

#include "costmodel/ops/binary.h"
#include "costmodel/ops/reduction.h"
#include "costmodel/transforms/training/rule.h"

namespace graphcost::training {
namespace {

using ops::kDiv;
using ops::kMul;

void FromOperand(Adjoint& a, OpName op) {
  a.Give(0, [&] { return a.emit(op, {a.g(), a.x()}); });
}

void FromResult(Adjoint& a, OpName op) {
  a.Give(0, [&] { return a.emit(op, {a.g(), a.y()}); });
}

void Sum(Adjoint& a) {
  for (size_t slot = 0; slot < a.node.inputs.size(); ++slot) a.Give(slot, [&] { return a.g(); });
}

void Difference(Adjoint& a) {
  a.Give(1, [&] { return a.emit("neg", {a.g()}); });
  a.Give(0, [&] { return a.g(); });
}

void Product(Adjoint& a) {
  for (const size_t slot : {1, 0})
    a.Give(slot, [&] { return a.emit(kMul, {a.g(), a.x(1 - slot)}); });
}

void Quotient(Adjoint& a) {
  a.Give(1, [&] {
    const TensorId slope = a.emit(kDiv, {a.emit(kDiv, {a.x(0), a.x(1)}), a.x(1)});
    return a.emit(kMul, {a.emit("neg", {a.g()}), slope});
  });
  a.Give(0, [&] { return a.emit(kDiv, {a.g(), a.x(1)}); });
}

void Power(Adjoint& a) {
  a.Give(1, [&] { return a.emit(kMul, {a.g(), a.emit(kMul, {a.y(), a.emit("log", {a.x(0)})})}); });
  a.Give(0, [&] {
    return a.emit(kMul, {a.g(), a.emit(kMul, {a.emit(ops::kPow, {a.x(0), a.x(1)}), a.x(1)})});
  });
}

void Select(Adjoint& a) {
  for (const size_t slot : {1, 2})
    a.Give(slot, [&] { return a.emit(ops::kWhere, {a.x(0), a.g(), a.emit.Number(a.g())}); });
}

// Ties share the gradient, and the loser gets none.
void Extremum(Adjoint& a) {
  for (size_t slot = 0; slot < a.node.inputs.size(); ++slot) {
    a.Give(slot, [&] {
      const TensorId other = a.x(slot == 0 ? a.node.inputs.size() - 1 : 0);
      const TensorId halved = a.emit(kDiv, {a.g(), a.emit.Number(a.g())});
      const TensorId shared =
          a.emit(ops::kWhere, {a.emit("equal", {a.x(slot), other}), halved, a.g()});
      return a.emit(ops::kWhere,
                    {a.emit("less", {a.x(slot), other}), a.emit.Number(a.g()), shared});
    });
  }
}

void PRelu(Adjoint& a) {
  for (const size_t slot : {0, 1})
    a.Give(slot, [&] { return a.emit("leaky_relu_gradient", {a.g(), a.x()}); });
}

void Dropout(Adjoint& a) {
  a.Give(0, [&] {
    const bool masks = a.node.output(1) && !a.node.op->passes_through(a.view());
    return masks ? a.emit("dropout_gradient", {a.g(), a.node.output(1)}) : a.g();
  });
}

// A reduced tensor with its reduced axes put back, and broadcast along them.
TensorId Unreduced(Adjoint& a, TensorId reduced) {
  Dims kept = a.emit.shape(a.x()).ToDims();
  if (a.emit.shape(reduced).rank() != std::ssize(kept)) {
    const ops::AxisSet axes = ops::ReducedAxes(a.view());
    for (int axis = 0; axis < std::ssize(kept); ++axis)
      kept[axis] = axes.contains(axis) ? Dim(1) : kept[axis];
    reduced = a.emit.Reshaped(reduced, kept);
  }
  return a.emit("expand", {reduced, a.emit.ShapeOperand(a.x())});
}

void Total(Adjoint& a) {
  a.Give(0, [&] { return Unreduced(a, a.g()); });
}

void Mean(Adjoint& a) {
  a.Give(0, [&] { return a.emit(kDiv, {Unreduced(a, a.g()), a.emit.Number(a.g())}); });
}

void OtherReduction(Adjoint& a) {
  a.Give(0, [&] {
    return a.emit(kMul, {Unreduced(a, a.g()), a.emit(kDiv, {a.x(), Unreduced(a, a.y())})});
  });
}

constexpr Rule kRules[] = {
    {"relu", [](Adjoint& a) { FromResult(a, "relu_gradient"); }},
    {"sigmoid", [](Adjoint& a) { FromResult(a, "sigmoid_gradient"); }},
    {"tanh", [](Adjoint& a) { FromResult(a, "tanh_gradient"); }},
    {"sqrt", [](Adjoint& a) { FromResult(a, "sqrt_gradient"); }},
    {"rsqrt", [](Adjoint& a) { FromResult(a, "rsqrt_gradient"); }},
    {"reciprocal", [](Adjoint& a) { FromResult(a, "reciprocal_gradient"); }},
    {"exp", [](Adjoint& a) { FromResult(a, kMul); }},
    {"leaky_relu", [](Adjoint& a) { FromResult(a, "leaky_relu_gradient"); }},
    {"relu6 clip hard_sigmoid thresholded_relu",
     [](Adjoint& a) { FromOperand(a, "relu6_gradient"); }},
    {"gelu gelu_tanh", [](Adjoint& a) { FromOperand(a, "gelu_gradient"); }},
    {"silu", [](Adjoint& a) { FromOperand(a, "silu_gradient"); }},
    {"log", [](Adjoint& a) { FromOperand(a, kDiv); }},
    {"abs square expm1 log1p erf sin cos tan asin acos atan sinh cosh asinh acosh atanh shrink elu "
     "celu selu hard_swish softplus softsign mish",
     [](Adjoint& a) { FromOperand(a, "unary_gradient"); }},
    {"neg", [](Adjoint& a) { a.Give(0, [&] { return a.emit("neg", {a.g()}); }); }},
    {"sign ceil floor round floor_div hardmax", [](Adjoint&) {}},
    {"add add_n mean_n cast cast_like fake_quantize", Sum},
    {"sub", Difference},
    {"mul", Product},
    {"div", Quotient},
    {"pow", Power},
    {"where", Select},
    {"min max", Extremum},
    {"prelu", PRelu},
    {"dropout", Dropout},
    {"reduce_sum", Total},
    {"reduce_mean global_average_pool", Mean},
    {"reduce_max reduce_min reduce_prod reduce_l1 reduce_l2 reduce_sum_square reduce_log_sum "
     "reduce_log_sum_exp global_max_pool global_lp_pool",
     OtherReduction},
};

}  // namespace

std::span<const Rule> ArithmeticRules() { return kRules; }

}  // namespace graphcost::training
