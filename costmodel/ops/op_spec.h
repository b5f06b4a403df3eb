#pragma once

#include <string_view>

#include "costmodel/graph/graph.h"

namespace graphcost {

struct OpSpec {
  std::string_view op;      // "matmul"
  std::string_view params;  // "m=4096 n=4096 k=4096"
  DType dtype = DType::kF32;
  bool conv_has_epilogue = false;  // A convolution is followed by its bias and a ReLU.
};

// The graph of one op, whose inputs have fixed shapes. docs/cli.md lists the ops and their keys.
Graph BuildOpGraph(const OpSpec& spec);

}  // namespace graphcost
