#include "costmodel/transforms/autocast.h"

#include <algorithm>

#include "costmodel/ops/builder.h"
#include "costmodel/ops/cast.h"
#include "costmodel/ops/registry.h"

namespace graphcost {
namespace {

enum class Treatment : uint8_t {
  kFirst,      // Follows its first operand, as batch norm does beside its f32 weights.
  kWidest,     // Of its operands that are not scalars.
  kLow,        // Its operands are cast down.
  kF32,        // Its operands are cast up.
  kF32Result,  // Its kernel reads either type and writes f32.
  kStated,     // The file fixes its result's type.
};

struct Rule {
  std::string_view ops;  // With spaces between.
  Treatment treatment;
};

// The lists of PyTorch's CUDA autocast.
constexpr Rule kRules[] = {
    {"prelu", Treatment::kLow},
    {"layer_norm group_norm pow exp expm1 log log1p reciprocal rsqrt softplus acos asin cosh sinh "
     "tan nll_loss cross_entropy lp_norm",
     Treatment::kF32},
    {"softmax log_softmax reduce_sum reduce_prod reduce_l1 reduce_l2 reduce_log_sum_exp "
     "cumulative_sum cumulative_prod",
     Treatment::kF32Result},
    {"concat stack", Treatment::kWidest},
    {"batch_norm clip", Treatment::kFirst},
};

Treatment TreatmentOf(const Node& node) {
  static const ops::RowsByOp<Rule> rules(kRules);
  if (const Rule* rule = rules[*node.op]) return rule->treatment;
  if (node.op->Has(trait::kContracts)) return Treatment::kLow;
  if (node.op->Has(trait::kConverts)) return Treatment::kStated;
  return node.op->Has(trait::kElementwise) ? Treatment::kWidest : Treatment::kFirst;
}

class Autocaster {
 public:
  Autocaster(Graph& graph, DType low)
      : graph_(graph),
        low_(low),
        to_low_(graph.MakeAttributes(ops::CastAttributes{low})),
        to_f32_(graph.MakeAttributes(ops::CastAttributes{DType::kF32})),
        cast_weights_(graph.tensor_ids()) {}

  void Run() {
    // Each member of a fused op would be treated differently, so they become the kernels they were.
    for (const NodeId id : graph_.nodes()) {
      if (!graph_[id].members.empty()) graph_.Dissolve(id);
    }
    for (const NodeId id : graph_.nodes()) Visit(id);
  }

 private:
  bool Eligible(TensorId id) const {
    return id && (graph_[id].dtype == DType::kF32 || graph_[id].dtype == low_);
  }

  void Visit(NodeId id) {
    const Treatment treatment = TreatmentOf(graph_[id]);
    if (treatment == Treatment::kStated) return;
    if (treatment == Treatment::kLow || treatment == Treatment::kF32)
      CastOperands(id, treatment == Treatment::kLow ? low_ : DType::kF32);
    const Node& node = graph_[id];
    const auto keeps_f32 = [&](TensorId input) {
      return Eligible(input) && graph_[input].dtype == DType::kF32 &&
             graph_[input].shape.rank() > 0;
    };
    const auto is_low = [&](TensorId input) { return input && graph_[input].dtype == low_; };
    const bool low = treatment == Treatment::kWidest
                         ? std::ranges::any_of(node.inputs, is_low) &&
                               std::ranges::none_of(node.inputs, keeps_f32)
                         : treatment != Treatment::kF32Result && is_low(node.input(0));
    for (const TensorId output : node.outputs) {
      if (low && Eligible(output)) graph_.Edit(output).dtype = low_;
    }
  }

  void CastOperands(NodeId id, DType dtype) {
    for (size_t slot = 0; slot < graph_[id].inputs.size(); ++slot) {
      const TensorId input = graph_[id].inputs[slot];
      if (!Eligible(input) || graph_[input].dtype == dtype || graph_[input].shape.rank() == 0 ||
          !graph_[id].op->signature[slot].read_by_kernel())
        continue;
      // PyTorch casts a weight once in a run, however many layers share it.
      const bool cached = graph_[input].role == Role::kParameter && dtype == low_;
      TensorId cast = cached ? cast_weights_[input] : TensorId();
      if (!cast)
        cast = Emit(graph_, id, ops::kCast, {input}, Origin(graph_[id].origin),
                    dtype == low_ ? to_low_ : to_f32_);
      if (cached) cast_weights_[input] = cast;
      graph_.SetInput(id, slot, cast);
    }
  }

  Graph& graph_;
  DType low_;
  const Attributes* to_low_;
  const Attributes* to_f32_;
  IdMap<TensorId, TensorId> cast_weights_;
};

}  // namespace

void ApplyAutocast(Graph& graph, DType low) { Autocaster(graph, low).Run(); }

}  // namespace graphcost
