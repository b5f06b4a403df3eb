#pragma once

#include "absl/types/span.h"
#include "costmodel/graph/graph.h"

// Edits that many passes make, built on the graph's primitives.

namespace graphcost {

// The origin of a node that stands for all of `nodes`: the first one's, with every one's names.
Origin MergedOrigin(Graph& graph, absl::Span<const NodeId> nodes);

// Puts one node in the place of `replaced`, which are in execution order. It takes over the last
// one's outputs and position, and the names and control edges of all. The others are removed if
// nothing else uses them.
NodeId Replace(Graph& graph, absl::Span<const NodeId> replaced, const Op& op,
               const Attributes* attributes, absl::Span<const TensorId> inputs);

// Removes a node whose first output equals `source`, which its readers then read.
void Bypass(Graph& graph, NodeId id, TensorId source);

bool HasUsedOutput(const Graph& graph, NodeId id);

// Removes the producer of `tensor` if nothing uses its results, and likewise what only it used.
void RemoveIfUnused(Graph& graph, TensorId tensor);

// The node that makes `tensor` if its op is `op`, else "none".
NodeId ProducedBy(const Graph& graph, TensorId tensor, const Op& op);
// The sole reader of `tensor` if its op is `op`, else "none".
NodeId ReadOnlyBy(const Graph& graph, TensorId tensor, const Op& op);

}  // namespace graphcost
