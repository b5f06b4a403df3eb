#pragma once

#include "costmodel/graph/graph.h"

namespace graphcost {

// Whether the graph has gradients or updates, so that its parameters change between runs.
bool Trains(const Graph& graph);

// The tensors of a bound graph that a converter would fold to constants before it looks at the
// rest.
IdMap<TensorId, bool> FindConstants(const Graph& graph);

}  // namespace graphcost
