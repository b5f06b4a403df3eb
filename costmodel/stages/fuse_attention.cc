// softmax(Q K^T) V, written out with any scaling and masking between, becomes one kernel that never
// writes the scores.

#include "costmodel/ops/fusion.h"
#include "costmodel/ops/normalization.h"
#include "costmodel/ops/product.h"
#include "costmodel/ops/random.h"
#include "costmodel/stages/match.h"
#include "costmodel/stages/stage.h"

namespace graphcost::stages {
namespace {

constexpr size_t kMostMembers = 24;
// Of FlashAttention's kernels.
constexpr int64_t kWidestHead = 256;

bool IsRowSoftmax(const Graph& graph, const Node& node) {
  if (!node.Is(ops::kSoftmax)) return false;
  const Shape& shape = graph[node.input(0)].shape;
  return shape.Axis(node.As<ops::NormAttributes>().axis) == shape.rank() - 1;
}

// Whether the node leaves each score in its row.
bool KeepsRows(const Graph& graph, NodeId id, const Shape& scores) {
  const Shape& result = graph[graph[id].output()].shape;
  const bool in_place =
      AllHave(graph, id, trait::kElementwise | trait::kKeepsOrder) || graph[id].Is(ops::kDropout);
  return in_place && result.elements() == scores.elements() && result.rank() > 1 &&
         result.back() == scores.back();
}

void Fuse(Rewriter& rewriter, NodeId first) {
  const Graph& graph = rewriter.graph();
  if (!graph[first].Is(ops::kMatMul) || rewriter.IsConstant(graph[first].input(1))) return;
  const Shape& scores = graph[graph[first].output()].shape;
  if (scores.rank() < 2 || graph[graph[first].input(1)].shape.rank() < 2 || scores.elements() == 0)
    return;
  std::vector<NodeId> members{first};
  bool normalized = false;
  for (NodeId id = rewriter.Next(first); id && members.size() < kMostMembers;
       id = rewriter.Next(id)) {
    const TensorId operand = graph[members.back()].output();
    members.push_back(id);
    if (!normalized && IsRowSoftmax(graph, graph[id])) {
      normalized = true;
    } else if (normalized && graph[id].Is(ops::kMatMul) && graph[id].input(0) == operand &&
               !graph[id].As<ops::MatMulAttributes>().transpose_a) {
      const Shape& queries = graph[graph[first].input(0)].shape;
      const int64_t width = queries.back(
          graph[first].As<ops::MatMulAttributes>().transpose_a && queries.rank() > 1 ? 1 : 0);
      if (width > kWidestHead)
        return rewriter.Decline(
            members, {"heads are {} wide, and fused kernels take up to {}", width, kWidestHead});
      rewriter.Fuse(members, id, "the scores stay on chip", ops::kAttentionFusion);
      return;
    } else if (!KeepsRows(graph, id, scores)) {
      return;
    }
  }
  const Tensor& last = graph[graph[members.back()].output()];
  if (normalized && last.reads + last.exports > 1)
    rewriter.Decline(members, "the attention weights are needed elsewhere too");
}

}  // namespace

constinit const Stage kFuseAttention{
    .name = "fuse-attention",
    .summary = "runs attention that is written out as one kernel",
    .advice = "call scaled_dot_product_attention in the model, or compile it",
    .run = [](Rewriter& rewriter) { rewriter.ForEachNode([&](NodeId id) { Fuse(rewriter, id); }); },
    .applies = ForLibraries};

}  // namespace graphcost::stages
