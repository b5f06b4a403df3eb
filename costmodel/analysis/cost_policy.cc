#include "costmodel/analysis/cost_policy.h"

#include <algorithm>
#include <cmath>

#include "costmodel/analysis/schedule.h"

namespace graphcost {

Verdict CostPolicy::Decide(Graph& graph, const Proposal& proposal) {
  const double before_us = Price(proposal.nodes);
  const size_t first_new = graph.node_ids();
  Verdict verdict;
  graph.Try([&] {
    proposal.edit();
    std::vector<NodeId> nodes(proposal.nodes.begin(), proposal.nodes.end());
    for (size_t index = first_new; index < graph.node_ids(); ++index) nodes.emplace_back(index);
    std::erase_if(nodes, [&](NodeId id) { return !graph[id].block; });
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) { return graph.RunsBefore(a, b); });
    const double saved_us = before_us - Price(nodes);
    verdict.saved_us = std::abs(saved_us) > 1e-9 * before_us ? saved_us : 0;
    return verdict.applied =
               *verdict.saved_us > 0 || (*verdict.saved_us == 0 && proposal.meets_thresholds);
  });
  return verdict;
}

// Out of context, a kernel takes as long as the slower of the GPU and the host that launches it.
double CostPolicy::Price(absl::Span<const NodeId> nodes) {
  const Schedule schedule(target_);
  double time_us = 0;
  lowering_.Probe(nodes, [&](const Step& step) {
    time_us += schedule.EntryUs(step) +
               step.repeats * std::max(TimeStep(step, target_).time_us, schedule.LaunchUs(step));
  });
  return time_us;
}

}  // namespace graphcost
