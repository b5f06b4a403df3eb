#pragma once

#include "costmodel/graph/edit.h"
#include "costmodel/ops/reshaping.h"

namespace graphcost {

// The tensor that `id` is another name for. The search is short, so that it ends even in a cycle.
inline TensorId BehindIdentities(const Graph& graph, TensorId id) {
  constexpr int kMaxIdentities = 32;
  for (int passed = 0; passed < kMaxIdentities; ++passed) {
    const NodeId identity = ProducedBy(graph, id, ops::kIdentity);
    if (!identity) break;
    id = graph[identity].input(0);
  }
  return id;
}

}  // namespace graphcost
