#pragma once

#include "costmodel/graph/graph.h"

// Each pattern looks at the nodes that begin at `start`, and says whether it rewrote them.

namespace graphcost::raise {

bool Gelu(Graph& graph, NodeId start);
bool GeluTanh(Graph& graph, NodeId start);
bool SelfGated(Graph& graph, NodeId start);
bool Attention(Graph& graph, NodeId start);
bool Linear(Graph& graph, NodeId start);
bool ZeroBias(Graph& graph, NodeId start);
bool LayerNorm(Graph& graph, NodeId start);
bool GroupNorm(Graph& graph, NodeId start);
bool AsStrided(Graph& graph, NodeId start);
bool Unbind(Graph& graph, NodeId start);

}  // namespace graphcost::raise
