// Ops that carry a state along a sequence.

#include "costmodel/ops/recurrent.h"

#include "costmodel/ops/common.h"
#include "costmodel/ops/product.h"

namespace graphcost::ops {
namespace {

struct CellAttributes {
  enum class Direction : uint8_t { kForward, kReverse, kBidirectional };

  Direction direction = Direction::kForward;
  bool batch_first = false;

  void Describe(Fields& field) {
    field("direction", direction, {"forward", "reverse", "bidirectional"});
    field("batch_first", batch_first);
  }
};

struct Cell {
  enum Slot : size_t { kX, kW, kR, kBias, kLengths, kHidden, kMemory, kPeepholes };

  explicit Cell(const NodeView& node) {
    const auto& attributes = node.attributes<CellAttributes>();
    const Shape& x = node.shape(kX, 3, 3);
    batch_first = attributes.batch_first;
    steps = x[batch_first ? 1 : 0];
    batch = x[batch_first ? 0 : 1];
    input = x[2];
    hidden = node.shape(kR, 3, 3)[2];
    directions = attributes.direction == CellAttributes::Direction::kBidirectional ? 2 : 1;
  }

  bool batch_first;
  Dim steps, batch, input, hidden, directions;
};

template <int gates>
void InferCell(Inference& node) {
  const Cell cell(node);
  const auto [batch_first, steps, batch, input, hidden, directions] = cell;
  RequireShape(node, Cell::kW, {directions, gates * hidden, input});
  RequireShape(node, Cell::kR, {directions, gates * hidden, hidden});
  RequireShape(node, Cell::kBias, {directions, 2 * gates * hidden});
  RequireShape(node, Cell::kLengths, {batch});
  RequireShape(node, Cell::kPeepholes, {directions, 3 * hidden});
  const Dims state =
      batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  RequireShape(node, Cell::kHidden, state);
  RequireShape(node, Cell::kMemory, state);
  node.Set(0, node.dtype(0),
           batch_first ? Dims{batch, steps, directions, hidden}
                       : Dims{steps, directions, batch, hidden});
  node.Set(1, node.dtype(0), state);
  node.Set(2, node.dtype(0), state);
}

template <int gates>
Work CellWork(const NodeView& node) {
  const Cell cell(node);
  const auto units = static_cast<double>(node.output().elements());
  return {.form = form::Recurrence{.steps = cell.steps,
                                   .directions = cell.directions,
                                   .batch = cell.batch,
                                   .input_width = cell.input,
                                   .hidden_width = cell.hidden,
                                   .gates = gates},
          .macs = units * gates * static_cast<double>(cell.input + cell.hidden),
          .vector_ops = units * node.op().scalar.ops,
          .special_ops = units * node.op().scalar.special};
}

// `function` is the bias additions, activations and gating of one unit in one step.
template <int gates>
constexpr Op CellOp(std::string_view name, ScalarFunction function,
                    Signature signature = "x w r bias? lengths?:aux initial_h?:state",
                    int results = 2) {
  return {.name = name,
          .signature = signature,
          .results = results,
          .traits = trait::kContracts,
          .defaults = Defaults<CellAttributes>,
          .infer = InferCell<gates>,
          .work = CellWork<gates>,
          .scalar = function};
}

struct LinearAttentionAttributes {
  enum class Rule : uint8_t { kLinear, kGated, kDelta, kGatedDelta };

  int64_t q_num_heads = 0;
  int64_t kv_num_heads = 0;
  int64_t v_num_heads = 0;  // 0 means as many as the keys have.
  Rule update_rule = Rule::kGatedDelta;

  void Describe(Fields& field) {
    field("q_num_heads", q_num_heads);
    field("kv_num_heads", kv_num_heads);
    field("v_num_heads", v_num_heads);
    field("update_rule", update_rule, {"linear", "gated", "delta", "gated_delta"});
  }
};

// Operands are [batch, position, heads x width]. Each state is a key x value matrix.
struct LinearHeads {
  explicit LinearHeads(const NodeView& node) {
    const auto& heads = node.attributes<LinearAttentionAttributes>();
    Require(heads.q_num_heads > 0 && heads.kv_num_heads > 0 && heads.v_num_heads >= 0,
            "its numbers of heads must be positive");
    const Shape& query = node.shape(0, 3, 3);
    batch = query[0];
    positions = query[1];
    states = heads.v_num_heads > 0 ? heads.v_num_heads : heads.kv_num_heads;
    outputs = Max(states, heads.q_num_heads);
    Require(outputs % states == 0, "{} heads do not divide among {} states", outputs, states);
    key_width = query[2] / heads.q_num_heads;
    value_width = node.shape(2, 3, 3)[2] / states;
    RequireShape(node, 0, {batch, positions, heads.q_num_heads * key_width});
    RequireShape(node, 1, {batch, positions, heads.kv_num_heads * key_width});
    RequireShape(node, 2, {batch, positions, states * value_width});
  }

  Dim batch, positions, states, outputs, key_width, value_width;
};

void InferLinearAttention(Inference& node) {
  constexpr size_t kPastState = 3;
  const LinearHeads h(node);
  const Dims state{h.batch, h.states, h.key_width, h.value_width};
  RequireShape(node, kPastState, state);
  const DType state_type = node.dtype(node.has(kPastState) ? kPastState : 0);
  node.Set(0, node.dtype(0), {h.batch, h.positions, h.outputs * h.value_width});
  node.Set(1, state_type, state);
  node.Set(2, state_type, {h.batch, h.positions, h.states, h.key_width, h.value_width});
}

// At each position a state is updated once, and read by each query and by the delta rule.
Work LinearAttentionWork(const NodeView& node) {
  using Rule = LinearAttentionAttributes::Rule;
  const Rule rule = node.attributes<LinearAttentionAttributes>().update_rule;
  const LinearHeads h(node);
  const Dim passes = 1 + h.outputs / h.states + (rule == Rule::kDelta || rule == Rule::kGatedDelta);
  Work work = ProductWork({.batch = h.batch * h.states,
                           .m = h.positions,
                           .n = h.value_width,
                           .k = h.key_width * passes});
  if (rule == Rule::kGated || rule == Rule::kGatedDelta) {
    work.vector_ops = work.macs / static_cast<double>(passes);
  }
  return work;
}

constexpr Op kOps[] = {
    CellOp<1>("rnn", {8, 2}),
    CellOp<3>("gru", {24, 6}),
    CellOp<4>("lstm", {36, 10},
              "x w r bias? lengths?:aux initial_h?:state initial_c?:state peepholes?", 3),
    {.name = "linear_attention",
     .signature = "query key value past_state?:state decay? beta?",
     .results = 3,
     .traits = trait::kContracts,
     .defaults = Defaults<LinearAttentionAttributes>,
     .infer = InferLinearAttention,
     .work = LinearAttentionWork},
};

}  // namespace

std::span<const Op> RecurrentOps() { return kOps; }

}  // namespace graphcost::ops
