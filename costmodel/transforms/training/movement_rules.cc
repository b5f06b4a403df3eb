// Gradients of ops that only move data: the opposite move, which is often a view.

#include "costmodel/ops/generation.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/transforms/training/rule.h"

namespace graphcost::training {
namespace {

// Handing the gradient on gives it the operand's shape.
void HandOn(Adjoint& a) {
  a.Give(0, [&] { return a.g(); });
}

void Transpose(Adjoint& a) {
  const Ints order = ops::PermutationOf(a.view());
  Dims inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis)
    inverse[order[axis]] = static_cast<int64_t>(axis);
  a.Give(0, [&] { return a.emit(ops::kTranspose, {a.g(), a.emit.graph.AddInts(inverse)}); });
}

// The gradient of what was picked, among zeros.
void Pick(Adjoint& a) {
  const bool by_tensor = a.node.inputs.size() > 1 && a.node.op->signature[1].read_by_kernel();
  const bool picks_all =
      !by_tensor && a.emit.graph[a.g()].elements() == a.emit.graph[a.x()].elements();
  a.Give(0, [&] {
    return picks_all ? a.g()
                     : a.emit("spread",
                              {a.g(), a.emit.ShapeOperand(a.x()), by_tensor ? a.x(1) : TensorId()});
  });
}

void Pad(Adjoint& a) {
  const ops::Padding padding = ops::PaddingOf(a.view());
  Dims crops;
  for (const Dims* side : {&padding.before, &padding.after}) {
    for (const Dim size : *side) crops.push_back(0 - size);
  }
  a.Give(0, [&] { return a.emit(ops::kPad, {a.g(), a.emit.graph.AddInts(crops)}); });
}

void Join(Adjoint& a) {
  const int axis = a.emit.shape(a.g()).Axis(a.node.As<ops::AxisAttributes>().axis);
  Dims sizes;
  for (const TensorId part : a.node.inputs)
    sizes.push_back(a.node.Is(ops::kStack)               ? 1
                    : a.emit.graph[part].elements() == 0 ? 0
                                                         : a.emit.shape(part)[axis].size());
  const std::span<const TensorId> parts = a.emit.Results(
      ops::kSplit, {a.g(), a.emit.graph.AddInts(sizes)}, sizes.size(), a.node.attributes);
  for (size_t slot = 0; slot < parts.size(); ++slot) a.Give(slot, [&] { return parts[slot]; });
}

void Part(Adjoint& a) {
  a.Give(0, [&] {
    std::vector<TensorId> parts(a.gradients.begin(), a.gradients.end());
    for (size_t index = 0; index < parts.size(); ++index) {
      const TensorId result = a.node.outputs[index];
      if (!parts[index])
        parts[index] = a.emit(ops::kFill, {a.emit.ShapeOperand(result), a.emit.Number(result)});
    }
    return a.emit(a.node.Is(ops::kSplit) ? ops::kConcat : ops::kStack, parts, a.node.attributes);
  });
}

// The op again, on the gradient, moves as much as its inverse would.
void Mirror(Adjoint& a) {
  absl::InlinedVector<TensorId, 4> inputs(a.node.inputs.begin(), a.node.inputs.end());
  a.Give(0, [&] {
    inputs.front() = a.emit.Reshaped(a.g(), a.emit.shape(a.x()).dims());
    return a.emit(*a.node.op, inputs, a.node.attributes);
  });
}

constexpr Rule kRules[] = {
    {"identity reshape flatten squeeze unsqueeze align expand", HandOn},
    {"transpose", Transpose},
    {"slice slice_sized strided_slice as_strided gather gather_elements gather_nd", Pick},
    {"pad", Pad},
    {"concat stack", Join},
    {"split unstack", Part},
    {"move_axis reverse roll triangle depth_to_space space_to_depth cumulative_sum "
     "rotary_embedding",
     Mirror},
};

}  // namespace

std::span<const Rule> MovementRules() { return kRules; }

void ByAnalogy(Adjoint& a) {
  int repeats_left = a.node.op->Has(trait::kContracts) ? 2 : 0;
  for (size_t slot = 0; slot < a.node.inputs.size(); ++slot) {
    a.Give(slot, [&] {
      const TensorId products =
          repeats_left-- > 0 ? a.emit(*a.node.op, a.node.inputs, a.node.attributes) : TensorId();
      const TensorId gradient =
          *std::ranges::find_if(a.gradients, [](TensorId id) { return static_cast<bool>(id); });
      return a.emit("spread", {gradient, a.emit.ShapeOperand(a.x(slot)), products});
    });
  }
}

}  // namespace graphcost::training
