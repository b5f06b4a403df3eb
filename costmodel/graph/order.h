#pragma once

#include "costmodel/graph/graph.h"

namespace graphcost {

// Reorders each block so that every node runs after those it depends on, and changes nothing where
// that already holds. Refuses a cycle, and a tensor that is read but never made.
void SortTopologically(Graph& graph);

// Refuses a graph in which a tensor is read before it is made or outside its scope, is made twice,
// or has a use list that disagrees with its readers.
void Verify(const Graph& graph);

}  // namespace graphcost
