#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "costmodel/transforms/findings.h"

namespace graphcost {

// Something that binding could not know about one node.
struct Assumption {
  enum class Kind : uint8_t {
    kUnknownOp,     // `detail` is its type.
    kUnknownShape,  // `detail` is the cause.
    kUpperBound,    // `detail` is the op, and `size` the bound.
    kOneTrip,
    kEmptyConvolution,
    kDearerBranch,
  };

  Kind kind;
  std::string_view node;
  std::string detail;
  int64_t size = 0;
};

// One warning for each kind and op, however many nodes share it.
void Report(std::vector<Assumption> assumptions, Findings& findings);

}  // namespace graphcost
