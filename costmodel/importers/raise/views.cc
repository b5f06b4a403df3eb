#include "costmodel/graph/edit.h"
#include "costmodel/importers/raise/chain.h"
#include "costmodel/importers/raise/patterns.h"
#include "costmodel/ops/binary.h"
#include "costmodel/ops/generation.h"
#include "costmodel/ops/indexing.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/ops/slicing.h"
#include "costmodel/ops/structure.h"

namespace graphcost::raise {
namespace {

// The list outside `body` of which `entry` is one element.
TensorId ListBehind(const Graph& graph, TensorId entry, BlockId body) {
  const NodeId lookup = ProducedBy(graph, entry, ops::kGather);
  if (!lookup) return {};
  const TensorId list = graph[lookup].input(0);
  return graph[list].stored() || (graph[list].producer && graph[graph[list].producer].block != body)
             ? list
             : TensorId();
}

}  // namespace

// PyTorch's as_strided, which costs nothing, is exported as a lookup in the flattened tensor. A
// loop over the axes builds the indices by adding up range(sizes[i]) * strides[i].
bool AsStrided(Graph& graph, NodeId start) {
  if (!graph[start].Is(ops::kGather)) return false;
  const NodeId flatten = ProducedBy(graph, graph[start].input(0), ops::kReshape);
  if (!flatten || IntsIn(graph, graph[flatten].input(1)) != Ints{-1}) return false;
  TensorId indices = graph[start].input(1);
  if (const NodeId offset = ProducedBy(graph, indices, ops::kAdd)) indices = graph[offset].input(0);
  const NodeId loop = ProducedBy(graph, indices, ops::kLoop);
  if (!loop) return false;

  const BlockId body = graph[loop].bodies.front();
  for (const NodeId id : graph.nodes(body)) {
    const NodeId range =
        graph[id].Is(ops::kMul) ? ProducedBy(graph, graph[id].input(0), ops::kRange) : NodeId();
    if (!range) continue;
    const TensorId sizes = ListBehind(graph, graph[range].input(1), body);
    const TensorId strides = ListBehind(graph, graph[id].input(1), body);
    return sizes && strides &&
           Chain(graph, start).Become(ops::kAsStrided, {graph[flatten].input(0), sizes, strides});
  }
  return false;
}

// PyTorch's unbind, one call, is exported as a split and a squeeze of each part.
bool Unbind(Graph& graph, NodeId start) {
  if (!graph[start].Is(ops::kSplit)) return false;
  const Ints axis = {graph[start].As<ops::AxisAttributes>().axis};
  std::vector<NodeId> replaced = {start};
  std::vector<TensorId> results;
  for (const TensorId part : graph[start].outputs) {
    const NodeId squeeze = ReadOnlyBy(graph, part, ops::kSqueeze);
    if (!squeeze || graph[squeeze].block != graph[start].block ||
        IntsIn(graph, graph[squeeze].input(1)) != axis)
      return false;
    replaced.push_back(squeeze);
    results.push_back(graph[squeeze].output());
  }
  graph.InsertBefore(start, {.op = &ops::kUnstack,
                             .attributes = graph[start].attributes,
                             .inputs = {graph[start].input(0)},
                             .outputs = results,
                             .origin = MergedOrigin(graph, replaced)});
  for (const NodeId id : replaced) graph.Remove(id);
  return true;
}

}  // namespace graphcost::raise
