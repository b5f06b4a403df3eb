#pragma once

#include "costmodel/graph/graph.h"

namespace graphcost {

// Makes the guessed sizes in `dims` the smallest that suit a convolution or product that reads
// `input`, where 1 would not. That layer also gives an input of unknown rank its axes.
void SuitOpenAxesToLayer(const Graph& source, const Tensor& input, Dims& dims);

}  // namespace graphcost
