#pragma once

#include "costmodel/graph/graph.h"

namespace graphcost {

// Rewrites a bound f32 graph as torch.autocast runs it. Weights stay f32 and are cast in every run.
// Convolutions and products run in `low`, ops that need the range in f32, and the rest in the
// widest type of their operands.
void ApplyAutocast(Graph& graph, DType low);

}  // namespace graphcost
