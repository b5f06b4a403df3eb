#include <algorithm>

#include "costmodel/graph/edit.h"
#include "costmodel/importers/raise/chain.h"
#include "costmodel/importers/raise/patterns.h"
#include "costmodel/ops/attention.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/convolution.h"
#include "costmodel/ops/generation.h"
#include "costmodel/ops/normalization.h"
#include "costmodel/ops/product.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/ops/unary.h"

namespace graphcost::raise {
namespace {

bool IsPlainProduct(const Node& node) {
  if (!node.Is(ops::kMatMul) || node.inputs.size() != 2) return false;
  const auto& attributes = node.As<ops::MatMulAttributes>();
  return !attributes.transpose_a && !attributes.transpose_b && !attributes.output_dtype;
}

// The exporter of fused attention scales both query and key by the root of the scale. Authors who
// write attention out scale only one of them, or the scores.
bool AreRootsOfScale(const Graph& graph, TensorId a, TensorId b) {
  if (ProducedBy(graph, Source(graph, a), ops::kSqrt) &&
      ProducedBy(graph, Source(graph, b), ops::kSqrt))
    return true;
  const std::optional<double> number = NumberIn(graph, a);
  return number && IsAbout(graph, b, *number);
}

// The keys, given their transpose. "None" when it has no form that can be undone without shapes.
TensorId Untransposed(Graph& graph, TensorId transposed, NodeId before) {
  if (const NodeId restore = ProducedBy(graph, transposed, ops::kReshape)) {
    const NodeId swap = ProducedBy(graph, graph[restore].input(0), ops::kTranspose);
    const NodeId flatten = swap ? ProducedBy(graph, graph[swap].input(0), ops::kReshape) : NodeId();
    return flatten && IntsIn(graph, graph[swap].input(1)) == Ints{0, 2, 1} ? graph[flatten].input(0)
                                                                           : TensorId();
  }
  const NodeId transpose = ProducedBy(graph, transposed, ops::kTranspose);
  Ints order = transpose ? IntsIn(graph, graph[transpose].input(1)) : Ints();
  if (order.size() < 2) return {};
  std::swap(order[order.size() - 2], order.back());
  const TensorId source = graph[transpose].input(0);
  if (std::ranges::is_sorted(order) && order.front() == 0) return source;
  const TensorId permutation = graph.AddInts(Dims(order.begin(), order.end()));
  const TensorId keys = graph.AddTensor();
  graph.InsertBefore(before, {.op = &ops::kTranspose,
                              .attributes = &ops::kTranspose.defaults(),
                              .inputs = {source, permutation},
                              .outputs = {keys},
                              .origin = graph[transpose].origin});
  return keys;
}

// Whether a mask is a triangle of ones, turned into zeros and minus infinities.
bool IsCausalMask(const Graph& graph, TensorId mask) {
  for (int steps = 0; steps < 4 && mask; ++steps) {
    const NodeId producer = graph[Source(graph, mask)].producer;
    if (!producer) return false;
    const Node& node = graph[producer];
    if (node.op->name == "triangle") {
      const NodeId ones = graph[node.input(0)].producer;
      return !node.input(1) && ones &&
             (graph[ones].Is(ops::kFill) ||
              (graph[ones].Is(ops::kExpand) && NumberIn(graph, graph[ones].input(0))));
    }
    const auto is_number = [&](TensorId operand) { return NumberIn(graph, operand).has_value(); };
    if (!node.op->Has(trait::kElementwise) ||
        !std::ranges::all_of(node.inputs.subspan(1), is_number))
      return false;
    mask = node.input(0);
  }
  return false;
}

// Follows p to where(is_nan(p), 0, p), which newer exporters add for rows that are all masked.
void SkipNanGuard(const Graph& graph, Chain& chain) {
  const TensorId probabilities = chain.result();
  if (graph[probabilities].reads != 2) return;
  for (const Use& use : graph.uses(probabilities)) {
    const Node& select = graph[use.user];
    if (!select.Is(ops::kWhere) || use.slot != 2) continue;
    const NodeId test = ProducedBy(graph, select.input(0), ops::kIsNan);
    if (!test || graph[test].input(0) != probabilities) continue;
    chain.Append(test);
    chain.Append(use.user);
  }
}

}  // namespace

bool Attention(Graph& graph, NodeId start) {
  if (!IsPlainProduct(graph[start])) return false;
  const NodeId query_scaling = ProducedBy(graph, graph[start].input(0), ops::kMul);
  const NodeId key_scaling = ProducedBy(graph, graph[start].input(1), ops::kMul);
  if (!query_scaling || !key_scaling ||
      !AreRootsOfScale(graph, graph[query_scaling].input(1), graph[key_scaling].input(1)))
    return false;

  Chain chain(graph, start);
  const TensorId mask = chain.ThenWith(ops::kAdd, [](TensorId) { return true; });
  if (!chain.Then(ops::kSoftmax)) return false;
  if (const int64_t axis = chain.last().As<ops::NormAttributes>().axis; axis != -1 && axis != 3)
    return false;
  SkipNanGuard(graph, chain);
  if (const NodeId next = graph.SoleReader(chain.result());
      next && graph[next].op->name == "dropout")
    chain.Append(next);
  if (!chain.Then(ops::kMatMul) || !IsPlainProduct(chain.last())) return false;

  const TensorId values = chain.last().input(1);
  const TensorId keys = Untransposed(graph, graph[key_scaling].input(0), start);
  if (!keys) return false;
  const bool causal = IsCausalMask(graph, mask);
  return chain.Become(ops::kAttention,
                      {graph[query_scaling].input(0), keys, values, causal ? TensorId() : mask},
                      graph.MakeAttributes(ops::AttentionAttributes{.is_causal = causal}));
}

// A product with a stored matrix, perhaps transposed first, and perhaps a bias after.
bool Linear(Graph& graph, NodeId start) {
  if (!IsPlainProduct(graph[start])) return false;
  TensorId weight = graph[start].input(1);
  const NodeId transpose = ProducedBy(graph, weight, ops::kTranspose);
  if (transpose) {
    const TensorId order = graph[transpose].input(1);
    if (order && IntsIn(graph, order) != Ints{1, 0}) return false;
    weight = graph[transpose].input(0);
  }
  const Shape* matrix = StoredShape(graph, weight, 2);
  if (matrix == nullptr) return false;
  const int64_t width = (*matrix)[transpose ? 0 : 1];

  Chain chain(graph, start);
  const TensorId bias = chain.ThenWith(ops::kAdd, [&](TensorId other) {
    const Shape* list = StoredShape(graph, other, 1);
    return list != nullptr && list->elements() == width;
  });
  if (!transpose && !bias) return false;
  return chain.Become(
      ops::kMatMul, {graph[start].input(0), weight, bias},
      graph.MakeAttributes(ops::MatMulAttributes{.transpose_b = static_cast<bool>(transpose)}));
}

bool ZeroBias(Graph& graph, NodeId start) {
  const Node& conv = graph[start];
  if ((!conv.Is(ops::kConv) && !conv.Is(ops::kConvTranspose)) || conv.inputs.size() != 3)
    return false;
  const NodeId zeros = ProducedBy(graph, conv.input(2), ops::kExpand);
  return zeros && IsAbout(graph, graph[zeros].input(0), 0) &&
         Chain(graph, start).Become(*conv.op, {conv.input(0), conv.input(1)}, conv.attributes);
}

}  // namespace graphcost::raise
