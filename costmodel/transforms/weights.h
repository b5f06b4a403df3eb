#pragma once

#include <vector>

#include "costmodel/graph/graph.h"

namespace graphcost {

// The linear layer that makes a bound graph's first output, then any elementwise nodes between the
// two. Empty if the output is made otherwise.
std::vector<NodeId> OutputLayer(const Graph& graph);

// Stores the weights of linear layers in a narrow type, which their kernels widen as they read.
// As in GPTQ and AWQ, embeddings and the output layer stay as they are.
void QuantizeWeights(Graph& graph, DType dtype);

}  // namespace graphcost
