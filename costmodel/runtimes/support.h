#pragma once

#include <string_view>
#include <vector>

#include "costmodel/graph/graph.h"
#include "costmodel/stages/reason.h"
#include "costmodel/stages/target.h"

// Which nodes a runtime takes.

namespace graphcost {

struct NodeSupport {
  NodeId node;
  bool supported = true;
  Reason reason;  // Why it is refused, or what it becomes.
};

// Each gives a verdict on every node of a bound graph, in order.
std::vector<NodeSupport> CheckKnownOps(const Graph& graph, const Target& target);
std::vector<NodeSupport> CheckTensorRt(const Graph& graph, const Target& target);
std::vector<NodeSupport> CheckTfTrt(const Graph& graph, const Target& target);
std::vector<NodeSupport> CheckDelegate(const Graph& graph, const Target& target);

}  // namespace graphcost
