#pragma once

#include "costmodel/graph/graph.h"

namespace graphcost {

// Decides which of a file's constants are parameters or state, by what finally reads them, and
// forgets those tensors' values.
void AssignRoles(Graph& graph);

}  // namespace graphcost
