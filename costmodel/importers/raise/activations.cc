#include <cmath>
#include <numbers>

#include "costmodel/importers/raise/chain.h"
#include "costmodel/importers/raise/patterns.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/unary.h"

namespace graphcost::raise {
namespace {

using ops::kAdd;
using ops::kMul;

// Follows t to 0.5 * x * (1 + t), whichever way the product is grouped.
bool ThenHalfGate(const Graph& graph, Chain& chain, TensorId x) {
  if (!chain.Then(kAdd, 1.0)) return false;
  if (chain.Then(kMul, x)) return chain.Then(kMul, 0.5);
  if (chain.Then(kMul, 0.5)) return chain.Then(kMul, x);
  const auto is_half_of_x = [&](TensorId other) {
    return Beside(graph, graph[other].producer, kMul, 0.5) == x;
  };
  return static_cast<bool>(chain.ThenWith(kMul, is_half_of_x));
}

}  // namespace

bool Gelu(Graph& graph, NodeId start) {
  TensorId x = Beside(graph, start, ops::kDiv, std::numbers::sqrt2);
  if (!x) x = Beside(graph, start, kMul, 1 / std::numbers::sqrt2);
  Chain chain(graph, start);
  return x && chain.Then(ops::kErf) && ThenHalfGate(graph, chain, x) &&
         chain.Become(ops::kGelu, {x});
}

// The exporter cubes by multiplying. With a power, the model's author wrote the formula out.
bool GeluTanh(Graph& graph, NodeId start) {
  const TensorId x = graph[start].input(0);
  if (!graph[start].Is(kMul) || graph[start].input(1) != x) return false;
  Chain chain(graph, start);
  return chain.Then(kMul, x) && chain.Then(kMul, 0.044715) && chain.Then(kAdd, x) &&
         chain.Then(kMul, std::sqrt(2 / std::numbers::pi)) && chain.Then(ops::kTanh) &&
         ThenHalfGate(graph, chain, x) && chain.Become(ops::kGeluTanh, {x});
}

// x times a function of x: SiLU, hard swish and Mish.
bool SelfGated(Graph& graph, NodeId start) {
  const Node& gate = graph[start];
  const TensorId x = gate.input(0);
  Chain chain(graph, start);
  const Op* whole = nullptr;
  if (gate.Is(ops::kSigmoid)) whole = &ops::kSilu;
  if (gate.Is(ops::kHardSigmoid) && std::abs(gate.As<ops::UnaryAttributes>().alpha * 6 - 1) < 1e-3)
    whole = &ops::kHardSwish;
  if (gate.Is(ops::kSoftplus) && chain.Then(ops::kTanh)) whole = &ops::kMish;
  return whole != nullptr && chain.Then(kMul, x) && chain.Become(*whole, {x});
}

}  // namespace graphcost::raise
