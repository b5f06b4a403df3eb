#include <algorithm>

#include "costmodel/graph/edit.h"
#include "costmodel/ops/bias.h"
#include "costmodel/ops/normalization.h"
#include "costmodel/ops/product.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/stages/match.h"
#include "costmodel/stages/stage.h"

namespace graphcost::stages {
namespace {

// A longer run of elementwise ops between two transposes is not searched.
constexpr size_t kMostOpsBetween = 16;

Ints OrderOf(const Graph& graph, NodeId transpose) {
  return ops::PermutationOf(NodeView(graph, transpose));
}

// Whether the node does the same to each element, wherever it lies.
bool IgnoresPosition(const Graph& graph, const Node& node) {
  const auto is_number = [&](TensorId input) {
    return !input || (graph[input].elements() == 1 && graph[input].shape.rank() <= 1);
  };
  return node.op->Has(trait::kElementwise) &&
         node.op->defaults != Defaults<ops::ChannelNormAttributes> && !node.Is(ops::kBiasAdd) &&
         graph[node.output()].shape == graph[node.input(0)].shape &&
         std::ranges::all_of(node.inputs.subspan(1), is_number);
}

// transpose(f(transpose(x))) is one transpose of f(x), or none.
void Compose(Rewriter& rewriter, NodeId second) {
  Graph& graph = rewriter.graph();
  absl::InlinedVector<NodeId, 8> nodes{second};
  NodeId first = graph[graph[second].input(0)].producer;
  while (first && IgnoresPosition(graph, graph[first]) && rewriter.Next(first) &&
         nodes.size() <= kMostOpsBetween) {
    nodes.push_back(first);
    first = graph[graph[first].input(0)].producer;
  }
  if (!first || !graph[first].Is(ops::kTranspose) || !rewriter.Joinable(first, second)) return;
  nodes.push_back(first);
  std::ranges::reverse(nodes);
  if (!graph[first].after.empty() || !graph[second].after.empty())
    return rewriter.Decline(nodes, "a transpose carries control dependencies");

  const Ints inner = OrderOf(graph, first);
  Dims order;
  for (const int64_t axis : OrderOf(graph, second)) order.push_back(inner[axis]);
  const bool cancels = std::ranges::is_sorted(order, {}, &Dim::size);
  rewriter.Propose(
      nodes, cancels ? "the two transposes undo each other" : "the two transposes become one", [&] {
        const TensorId source = graph[first].input(0);
        graph.SetInput(nodes[1], 0, source);
        for (size_t i = 1; i + 1 < nodes.size(); ++i)
          graph.Edit(graph[nodes[i]].output()).shape = graph[source].shape;
        const TensorId operand = graph[second].input(0);
        if (cancels) {
          Bypass(graph, second, operand);
        } else {
          Rebuild(graph, second, ops::kTranspose, graph[second].attributes,
                  {operand, graph.AddInts(order)});
        }
        if (!HasUsedOutput(graph, first)) graph.Remove(first);
      });
}

bool SwapsMatrixAxes(const Graph& graph, NodeId transpose) {
  Ints order = OrderOf(graph, transpose);
  if (order.size() < 2) return false;
  std::swap(order[order.size() - 2], order.back());
  return std::ranges::is_sorted(order);
}

void FoldIntoProduct(Rewriter& rewriter, NodeId product, size_t slot) {
  Graph& graph = rewriter.graph();
  const NodeId transpose = ProducedBy(graph, graph[product].input(slot), ops::kTranspose);
  if (!transpose || !graph[transpose].after.empty() || !rewriter.Joinable(transpose, product) ||
      !SwapsMatrixAxes(graph, transpose))
    return;
  rewriter.Propose({transpose, product}, "the product reads the matrix transposed", [&] {
    ops::MatMulAttributes attributes = graph[product].As<ops::MatMulAttributes>();
    (slot == 0 ? attributes.transpose_a : attributes.transpose_b) ^= true;
    graph.SetAttributes(product, graph.MakeAttributes(attributes));
    graph.SetInput(product, slot, graph[transpose].input(0));
    if (!HasUsedOutput(graph, transpose)) graph.Remove(transpose);
  });
}

void Run(Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  rewriter.ForEachNode([&](NodeId id) {
    if (graph[id].Is(ops::kTranspose)) return Compose(rewriter, id);
    if (!graph[id].Is(ops::kMatMul)) return;
    FoldIntoProduct(rewriter, id, 0);
    FoldIntoProduct(rewriter, id, 1);
  });
}

}  // namespace

constinit const Stage kCancelTransposes{
    .name = "cancel-transposes",
    .summary = "merges transposes that follow each other, and folds them into products",
    .advice = "keep one layout across these ops in the model",
    .run = Run,
    .repeats = true};

}  // namespace graphcost::stages
