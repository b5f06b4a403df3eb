// Elementwise ops and reductions whose arguments decide which op they are.

#include <array>

#include "costmodel/importers/torch/writers.h"

namespace graphcost::torch::write {
namespace {

// In the order of at::Reduction.
constexpr std::array<std::string_view, 3> kReductions = {"none", "mean", "sum"};

std::string ReductionOf(const Invocation& call) {
  const int64_t index = call.Integer("reduction", 1);
  RequireCovered(index >= 0 && index < std::ssize(kReductions));
  return std::string(kReductions[index]);
}

void YieldReduced(Invocation& call, TensorId losses) {
  const std::string reduction = ReductionOf(call);
  if (reduction == "none") return call.Forward(losses);
  call.Yield("reduce_" + reduction, {losses}, {IntAttribute("keepdims", 0)});
}

}  // namespace

// Beside an integer, a boolean counts as one.
void Arithmetic(Invocation& call) {
  const Variable* first = call.operation.tensor("self");
  if (first != nullptr && first->dtype == DType::kBool && IsInteger(call.result().dtype)) {
    call.draft.inputs[0] = call.Converted({.tensor = first});
  }
  call.Yield();
}

void Divide(Invocation& call) {
  const bool floors = call.operation["rounding_mode"].text == "floor";
  const Variable* divisor = call.operation.tensor("other");
  const bool promotes =
      IsFloat(call.type("self").dtype) || (divisor != nullptr && IsFloat(divisor->dtype));
  const Term dividend = call.TermOr("self", 0);
  call.Yield(floors ? "floor_div" : "div",
             {promotes ? call.Operand(dividend) : call.Converted(dividend), call.Operand("other")});
}

void Gelu(Invocation& call) {
  call.Yield(call.operation["approximate"].text == "tanh" ? "gelu_tanh" : "gelu",
             {call.Operand("self")});
}

void Clamp(Invocation& call) {
  TensorId x = call.Operand("self");
  if (call.operation.tensor("min") == nullptr && call.operation.tensor("max") == nullptr) {
    return call.Yield("clip", {x, call.Operand("min"), call.Operand("max")});
  }
  if (call.Has("min")) x = call.Emit("max", {x, call.Operand("min")});
  if (call.Has("max")) x = call.Emit("min", {x, call.Operand("max")});
  call.Forward(x);
}

// torch.max and torch.min: of two tensors, or of one, along an axis with the positions too.
void Extreme(Invocation& call) {
  const std::string type(call.operation.type());
  if (call.Has("other")) return call.Yield(type, {call.Operand("self"), call.Operand("other")});
  call.Yield();
  if (call.out(1))
    call.Emit("arg_" + type, call.draft.inputs, call.draft.attributes, {call.out(1)});
}

void MultiplyAdd(Invocation& call) {
  call.Yield("add", {call.Operand("self"), call.EmitOwn(call.draft.inputs)});
  call.Fuse();
}

void Glu(Invocation& call) {
  const std::vector<TensorId> halves = call.Temporaries(2);
  call.Emit("split", {call.Operand("self")}, {IntAttribute("axis", call.Axis("dim", -1))}, halves);
  call.StartKernel();
  call.Yield("mul", {halves[0], call.Emit("sigmoid", {halves[1]})});
  call.Fuse();
}

void PRelu(Invocation& call) {
  const TensorId x = call.Operand("self");
  call.Yield("prelu", {x, call.Emit("align", {call.Operand("weight"), x})});
}

// The targets are classes, or a probability for each class.
void ClassLoss(Invocation& call) {
  if (IsFloat(call.type("target").dtype)) {
    const TensorId logs = call.Emit("log_softmax", {call.in(0)}, {IntAttribute("axis", 1)});
    return YieldReduced(call, call.Emit("reduce_sum", {call.Emit("mul", {logs, call.in(1)})},
                                        {IntAttribute("axes", 1), IntAttribute("keepdims", 0)}));
  }
  call.Set({"reduction", ReductionOf(call)});
  call.Yield();
}

// Each is one pass over the predictions and the targets, whatever its formula.
void ElementLoss(Invocation& call) {
  YieldReduced(call,
               call.Emit("squared_difference", {call.Operand("self"), call.Operand("target")}));
}

}  // namespace graphcost::torch::write
