#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "costmodel/graph/graph.h"

namespace graphcost {

// A rewrite that would leave the graph's meaning as it is.
struct Proposal {
  absl::Span<const NodeId> nodes;  // All that the edit changes or removes, in execution order.
  absl::FunctionRef<void()> edit;
  bool meets_thresholds = true;  // Of the runtime that this rewrite comes from.
};

struct Verdict {
  bool applied = false;
  std::optional<double> saved_us;  // If the policy priced the proposal.
};

// A stage proposes, and its policy decides.
class Policy {
 public:
  virtual ~Policy() = default;

  // Leaves the graph edited, or exactly as it was.
  virtual Verdict Decide(Graph& graph, const Proposal& proposal) = 0;
  // Whether it might apply a proposal that misses a threshold.
  virtual bool may_overrule() const { return false; }
};

// Decides as the runtimes do.
class RulePolicy final : public Policy {
 public:
  Verdict Decide(Graph&, const Proposal& proposal) override {
    if (proposal.meets_thresholds) proposal.edit();
    return {.applied = proposal.meets_thresholds};
  }
};

}  // namespace graphcost
