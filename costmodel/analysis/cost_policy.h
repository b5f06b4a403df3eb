#pragma once

#include "costmodel/runtimes/lower.h"
#include "costmodel/stages/policy.h"

namespace graphcost {

// Makes a rewrite, prices the nodes that it touched before and after, and keeps it if they got
// faster. Where they take as long, it follows the rule.
class CostPolicy final : public Policy {
 public:
  CostPolicy(const Graph& graph, const Target& target)
      : target_(target), lowering_(graph, target) {}

  Verdict Decide(Graph& graph, const Proposal& proposal) override;
  bool may_overrule() const override { return true; }

 private:
  double Price(absl::Span<const NodeId> nodes);

  const Target& target_;
  Lowering lowering_;
};

}  // namespace graphcost
