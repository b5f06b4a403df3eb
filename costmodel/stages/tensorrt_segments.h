#pragma once

#include <vector>

#include "costmodel/stages/rewriter.h"

namespace graphcost::tensorrt {

using Segment = std::vector<NodeId>;  // In execution order.

// Merges candidates along data edges, from the outputs toward the inputs, wherever that makes no
// cycle. With implicit batch, `batch_of` gives each node's batch size, and those of a segment
// agree.
std::vector<Segment> FindSegments(const Rewriter& rewriter, const IdMap<NodeId, bool>& candidate,
                                  const IdMap<NodeId, int64_t>& batch_of);

// Reorders the graph, as little as it takes, so that each of these runs without interruption.
void MakeContiguous(Graph& graph, const std::vector<const Segment*>& segments);

}  // namespace graphcost::tensorrt
