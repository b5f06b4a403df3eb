// Data is moved in the narrower of two types: a widening cast goes after a chain of pure moves, and
// a narrowing one before it.

#include <algorithm>

#include "costmodel/ops/cast.h"
#include "costmodel/ops/reshaping.h"
#include "costmodel/stages/match.h"
#include "costmodel/stages/stage.h"
#include "devices/profile.h"

namespace graphcost::stages {
namespace {

using Chain = std::vector<NodeId>;

// It gives each element a value that depends on that element alone. A quantisation by channel does
// not, because it depends on the element's place too.
bool IsConversion(const Graph& graph, const Node& node) {
  const auto is_number = [&](TensorId input) { return !input || graph[input].elements() == 1; };
  const bool converts = node.op->Has(trait::kConverts) ||
                        (node.op->Has(trait::kElementwise) && node.op->name.starts_with("is_"));
  return converts && node.outputs.size() == 1 &&
         std::ranges::all_of(node.inputs.subspan(1), is_number);
}

// It neither pads nor crops, so it commutes with any conversion.
bool IsMove(const Graph& graph, const Node& node) {
  return node.op->Has(trait::kRearranges) && node.outputs.size() == 1 &&
         graph[node.output()].elements() == graph[node.input(0)].elements();
}

Placement Where(const Node& node) {
  return node.origin.placement == Placement::kUnplaced ? Placement::kGpu : node.origin.placement;
}

// Why the node that reads the result of `first` cannot change places with it.
Reason Obstacle(const Rewriter& rewriter, NodeId first, NodeId second) {
  const Graph& graph = rewriter.graph();
  const Tensor& between = graph[graph[first].output()];
  if (Where(graph[first]) == Placement::kOther || Where(graph[second]) == Placement::kOther)
    return "it is placed on neither a CPU nor a GPU";
  if (Where(graph[first]) != Where(graph[second])) return "the two are placed on different devices";
  if (!rewriter.Joinable(first, second)) return "the two are in different loops, phases or engines";
  if (between.exports > 0)
    return {"'{}' is fetched, so it must still be computed", graph[first].name()};
  if (between.reads > 1)
    return {"'{}' has {} readers, so it would run twice", graph[first].name(), between.reads};
  return {};
}

class Reorderer {
 public:
  explicit Reorderer(Rewriter& rewriter) : rewriter_(rewriter), graph_(rewriter.graph()) {}

  void Visit(NodeId cast) {
    if (!IsConversion(graph_, graph_[cast])) return;
    const DType from = graph_[graph_[cast].input(0)].dtype;
    const DType to = graph_[graph_[cast].output()].dtype;
    if (from == DType::kString || to == DType::kString) return;
    const bool widens = BitsOf(from) < BitsOf(to);
    const bool narrows = BitsOf(from) > BitsOf(to);
    if (!rewriter_.Made(cast)) {
      const Reason reason = widens || narrows
                                ? Reason("the data is already moved as {}", widens ? from : to)
                                : Reason("{} and {} are equally wide", from, to);
      if (const NodeId move = MoveBefore(cast); move && !narrows && Copies(move))
        rewriter_.Decline({move, cast}, reason);
      if (const NodeId move = MoveAfter(cast); move && !widens && Copies(move))
        rewriter_.Decline({cast, move}, reason);
    }
    if (widens) Sink(cast, from);
    if (narrows) Hoist(cast, to);
  }

 private:
  NodeId MoveAfter(NodeId id) const {
    for (const Use& use : graph_.uses(graph_[id].output())) {
      if (use.slot == 0 && graph_[use.user].input(0) == graph_[id].output() &&
          IsMove(graph_, graph_[use.user]))
        return use.user;
    }
    return {};
  }

  NodeId MoveBefore(NodeId id) const {
    const NodeId producer = graph_[graph_[id].input(0)].producer;
    return producer && IsMove(graph_, graph_[producer]) ? producer : NodeId();
  }

  // Reshapes and identities are free in either type.
  bool Copies(NodeId move) const { return !graph_[move].op->Has(trait::kKeepsOrder); }

  // The moves that `step` leads through from the cast, up to the last copy before the first
  // obstacle, which is recorded.
  template <typename Step>
  Chain Follow(NodeId cast, bool forward, const Step& step) {
    Chain moves;
    for (NodeId current = cast; const NodeId next = step(current); current = next) {
      const auto [first, second] = forward ? std::pair(current, next) : std::pair(next, current);
      if (const Reason obstacle = Obstacle(rewriter_, first, second)) {
        if (Copies(next)) rewriter_.Decline({first, second}, obstacle);
        break;
      }
      moves.push_back(next);
    }
    const NodeId nearest = moves.empty() ? NodeId() : moves.front();
    while (!moves.empty() && !Copies(moves.back())) moves.pop_back();
    if (nearest && moves.empty() && !rewriter_.Made(cast) && !graph_[nearest].Is(ops::kIdentity)) {
      rewriter_.Decline({forward ? cast : nearest, forward ? nearest : cast},
                        "a change of shape moves no data, in either type");
    }
    return moves;
  }

  void Sink(NodeId cast, DType narrow) {
    Chain nodes = Follow(cast, true, [&](NodeId id) { return MoveAfter(id); });
    if (nodes.empty()) return;
    Chain reordered = nodes;
    reordered.push_back(cast);
    nodes.insert(nodes.begin(), cast);
    Propose(nodes, reordered, cast, narrow);
  }

  void Hoist(NodeId cast, DType narrow) {
    Chain nodes = Follow(cast, false, [&](NodeId id) { return MoveBefore(id); });
    if (nodes.empty()) return;
    std::ranges::reverse(nodes);
    Chain reordered = nodes;
    reordered.insert(reordered.begin(), cast);
    nodes.push_back(cast);
    Propose(nodes, reordered, cast, narrow);
  }

  void Propose(const Chain& nodes, const Chain& reordered, NodeId cast, DType narrow) {
    const bool quantizes = graph_[cast].op->Has(trait::kConverts) && !graph_[cast].Is(ops::kCast) &&
                           !graph_[cast].Is(ops::kCastLike);
    if (quantizes || IsQuantized(narrow)) {
      return rewriter_.Decline(nodes, "the narrower type is quantised");
    }
    for (const NodeId id : std::span(nodes).first(nodes.size() - 1)) {
      if (graph_[graph_[id].output()].first_use->next != nullptr)
        return rewriter_.Decline(nodes, {"another node waits for '{}'", graph_[id].name()});
    }
    const bool allowed = nodes.front() == cast || rewriter_.target().costs.hoists_narrowing_casts;
    rewriter_.Propose(
        nodes, {"the data is moved as {}", narrow}, [&] { Rewrite(nodes, reordered, cast); },
        allowed ? Reason() : "this runtime reorders only widening casts");
  }

  // All of the new chain runs where the old one ended, and each node keeps its control edges.
  void Rewrite(const Chain& nodes, const Chain& reordered, NodeId cast) {
    TensorId operand = graph_[nodes.front()].input(0);
    const TensorId final_result = graph_[nodes.back()].output();
    for (const NodeId id : reordered) {
      const Node old = graph_[id];
      const Tensor& like = graph_[old.output()];
      const Tensor type{.dtype = id == cast ? like.dtype : graph_[operand].dtype,
                        .shape = id == cast ? graph_[operand].shape : like.shape};
      const TensorId result = id == reordered.back() ? final_result : graph_.AddTensor(type);
      absl::InlinedVector<TensorId, 4> inputs(old.inputs.begin(), old.inputs.end());
      inputs.front() = std::exchange(operand, result);
      graph_.InsertBefore(nodes.back(), {.op = old.op,
                                         .attributes = old.attributes,
                                         .inputs = inputs,
                                         .outputs = {result},
                                         .after = old.after,
                                         .origin = old.origin});
    }
    for (const NodeId id : nodes) graph_.Remove(id);
  }

  Rewriter& rewriter_;
  Graph& graph_;
};

}  // namespace

constinit const Stage kReorderCastTranspose{
    .name = "reorder-cast-transpose",
    .summary = "moves data in the narrower type, by swapping casts with transposes and their kin",
    .advice = "in the model, cast after these moves when widening and before them when narrowing",
    .run =
        [](Rewriter& rewriter) {
          Reorderer reorderer(rewriter);
          rewriter.ForEachNode([&](NodeId id) { reorderer.Visit(id); });
        },
    .repeats = true};

}  // namespace graphcost::stages
