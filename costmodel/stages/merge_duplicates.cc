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

bool SameAttributes(const Node& a, const Node& b) {
  return a.attributes == b.attributes || a.attributes->DifferencesFrom(*b.attributes).empty();
}

size_t HashOf(const Attribute::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return absl::HashOf(*text);
  if (const auto* number = std::get_if<Scalar>(&value)) return absl::HashOf(number->real());
  size_t hash = 0;
  for (const Scalar number : std::get<std::vector<Scalar>>(value))
    hash = absl::HashOf(hash, number.real());
  return hash;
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
    if (!with_attributes) return hash;
    for (const Attribute& attribute :
         graph[id].attributes->DifferencesFrom(graph[id].op->defaults()))
      hash = absl::HashOf(hash, HashOf(attribute.value));
    return hash;
  }

  const Graph& graph;
  bool with_attributes;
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
           (!with_attributes || SameAttributes(a, b));
  }

  const Rewriter& rewriter;
  bool with_attributes;
};

// Attributes are slow to hash, so they are looked at only where all else is the same.
class Computations {
 public:
  explicit Computations(const Rewriter& rewriter)
      : graph_(rewriter.graph()),
        by_operands_(0, ComputationHash{graph_, false}, SameComputation{rewriter, false}),
        by_attributes_(0, ComputationHash{graph_, true}, SameComputation{rewriter, true}) {}

  // The first node that computes the same, which may be this one.
  NodeId Add(NodeId id) {
    const NodeId first = *by_operands_.insert(id).first;
    return SameAttributes(graph_[first], graph_[id]) ? first : *by_attributes_.insert(id).first;
  }

 private:
  const Graph& graph_;
  absl::flat_hash_set<NodeId, ComputationHash, SameComputation> by_operands_;
  absl::flat_hash_set<NodeId, ComputationHash, SameComputation> by_attributes_;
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
  Computations seen(rewriter);
  rewriter.ForEachNode([&](NodeId id) {
    const Node& node = graph[id];
    if (node.Is(ops::kFusion) || node.op->Has(trait::kRandom | trait::kSideEffect) ||
        !node.after.empty() || !MayHaveTwin(graph, node))
      return;
    const NodeId first = seen.Add(id);
    if (first == id) return;
    rewriter.Propose({first, id}, "they compute the same, so it is done once", [&] {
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
