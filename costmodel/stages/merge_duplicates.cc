#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/stages/stage.h"

namespace graphcost::stages {
namespace {

// Small constants are the same when their values are.
bool SameTensor(const Graph& graph, TensorId a, TensorId b) {
  if (a == b) return true;
  if (!a || !b || graph[a].data == nullptr || graph[b].data == nullptr) return false;
  return graph[a].dtype == graph[b].dtype && graph[a].shape == graph[b].shape &&
         std::ranges::equal(graph[a].value(), graph[b].value());
}

struct ComputationHash {
  size_t operator()(NodeId id) const {
    size_t hash = absl::HashOf(graph[id].op);
    for (const TensorId input : graph[id].inputs) {
      if (!input || graph[input].data == nullptr) {
        hash = absl::HashOf(hash, input);
        continue;
      }
      for (const Scalar element : graph[input].value()) hash = absl::HashOf(hash, element.real());
    }
    return hash;
  }

  const Graph& graph;
};

struct SameComputation {
  bool operator()(NodeId a_id, NodeId b_id) const {
    const Graph& graph = rewriter.graph();
    const Node& a = graph[a_id];
    const Node& b = graph[b_id];
    const auto same_type = [&](TensorId x, TensorId y) {
      return x && y ? graph[x].dtype == graph[y].dtype && graph[x].shape == graph[y].shape : x == y;
    };
    return a.op == b.op && rewriter.Joinable(a_id, b_id) &&
           std::ranges::equal(a.inputs, b.inputs,
                              [&](TensorId x, TensorId y) { return SameTensor(graph, x, y); }) &&
           std::ranges::equal(a.outputs, b.outputs, same_type) &&
           a.attributes->DifferencesFrom(*b.attributes).empty();
  }

  const Rewriter& rewriter;
};

// Twins read the same weights. Their activations may become the same only as earlier twins merge.
bool MayHaveTwin(const Graph& graph, const Node& node) {
  return std::ranges::all_of(node.inputs, [&](TensorId input) {
    return !input || graph[input].reads > 1 || graph[input].data != nullptr ||
           graph[input].producer;
  });
}

void Run(Rewriter& rewriter) {
  Graph& graph = rewriter.graph();
  absl::flat_hash_set<NodeId, ComputationHash, SameComputation> seen(0, ComputationHash{graph},
                                                                     SameComputation{rewriter});
  rewriter.ForEachNode([&](NodeId id) {
    const Node& node = graph[id];
    if (node.Is(ops::kFusion) || node.op->Has(trait::kRandom | trait::kSideEffect) ||
        !node.after.empty() || !MayHaveTwin(graph, node))
      return;
    const auto [twin, is_new] = seen.insert(id);
    if (is_new) return;
    rewriter.Propose({*twin, id}, "they compute the same, so it is done once", [&, first = *twin] {
      for (size_t index = 0; index < graph[id].outputs.size(); ++index) {
        if (graph[id].outputs[index])
          graph.ReplaceUses(graph[id].outputs[index], graph[first].outputs[index]);
      }
      graph.Remove(id);
    });
  });
}

}  // namespace

constinit const Stage kMergeDuplicates{
    .name = "merge-duplicates",
    .summary = "computes once what the graph computes several times",
    .advice = "compute the shared result once in the model, or compile it",
    .run = Run};

}  // namespace graphcost::stages
