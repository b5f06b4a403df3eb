#pragma once

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "costmodel/ops/node_view.h"
#include "costmodel/transforms/training/writer.h"

namespace graphcost::training {

// One forward node, while its backward kernels are written. Whatever those read is saved for them.
class Adjoint {
 public:
  Adjoint(Writer& writer, const Node& node, absl::Span<const TensorId> gradients,
          absl::Span<const bool> wanted, absl::FunctionRef<void(TensorId, TensorId)> give)
      : emit(writer), node(node), gradients(gradients), wanted_(wanted), give_(give) {}

  TensorId g() const { return gradients.front(); }
  TensorId x(size_t slot = 0) const { return node.input(slot); }
  TensorId y() const { return node.output(); }
  NodeView view() const { return {emit.graph, node}; }

  bool wants(size_t slot) const { return slot < wanted_.size() && wanted_[slot]; }
  // Hands on an operand's gradient, after summing it over any axes that the operand was broadcast
  // along. `make` is called only if the gradient is wanted.
  template <typename Make>
  void Give(size_t slot, const Make& make) {
    if (!wants(slot)) return;
    const TensorId gradient = make();
    const bool reshapes = emit.graph[gradient].elements() == emit.graph[x(slot)].elements();
    const Shape shape = emit.shape(x(slot));
    give_(x(slot), emit.Cast(reshapes ? emit.Reshaped(gradient, shape.dims())
                                      : emit.SumTo(gradient, shape.dims()),
                             emit.graph[x(slot)].dtype));
  }

  Writer& emit;
  const Node node;
  const absl::Span<const TensorId> gradients;  // Of the results. "None" where nothing flows back.

 private:
  absl::Span<const bool> wanted_;
  absl::FunctionRef<void(TensorId, TensorId)> give_;
};

struct Rule {
  std::string_view ops;  // With spaces between.
  void (*write)(Adjoint& node);
};

std::span<const Rule> ArithmeticRules();
std::span<const Rule> LayerRules();
std::span<const Rule> MovementRules();

// For an op without a rule: a pass over the gradient for each operand, and for one that is built on
// products, its own work twice more.
void ByAnalogy(Adjoint& a);

}  // namespace graphcost::training
