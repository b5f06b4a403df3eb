// Losses of scores shaped [batch, class, ...] against a label for each position.

#include "costmodel/ops/loss.h"

#include "costmodel/ops/common.h"

namespace graphcost::ops {
namespace {

using Kind = form::Reduction::Kind;

struct LossAttributes {
  enum class Reduction : uint8_t { kMean, kSum, kNone };

  Reduction reduction = Reduction::kMean;

  void Describe(Fields& field) { field("reduction", reduction, {"mean", "sum", "none"}); }
};

void InferLoss(Inference& node) {
  Dims positions = node.shape(0, 2, kMaxRank).ToDims();
  RequireElements(node, 2, positions[1]);
  positions.erase(positions.begin() + 1);
  RequireShape(node, 1, positions);
  if (node.attributes<LossAttributes>().reduction != LossAttributes::Reduction::kNone) {
    positions.clear();
  }
  node.Set(0, node.dtype(0), positions);
  node.SetLike(1, 0);
}

Work LikelihoodWork(const NodeView& node) {
  return ReductionWork(Kind::kReduce, node.shape(1), AxisSet::Range(0, node.shape(1).rank()), 2);
}

// It reads one score, and one weight, for each label.
int64_t ScoresRead(const NodeView& node, size_t) { return node.input(1).elements(); }

Work CrossEntropyWork(const NodeView& node) {
  Work work = ReductionWork(Kind::kSoftmax, node.shape(0), AxisSet::Range(1, 2), 5, 1);
  work.vector_ops += LikelihoodWork(node).vector_ops;
  return work;
}

constexpr Op kOps[] = {
    {.name = "nll_loss",
     .signature = "log_probabilities labels:aux weights?:aux",
     .defaults = Defaults<LossAttributes>,
     .infer = InferLoss,
     .work = LikelihoodWork,
     .reads_at_most = ScoresRead},
    {.name = "cross_entropy",
     .signature = "scores labels:aux weights?:aux",
     .results = 2,
     .defaults = Defaults<LossAttributes>,
     .infer = InferLoss,
     .work = CrossEntropyWork},
};

}  // namespace

std::span<const Op> LossOps() { return kOps; }

}  // namespace graphcost::ops
