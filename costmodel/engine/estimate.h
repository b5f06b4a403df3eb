#pragma once

#include "costmodel/engine/query.h"

namespace graphcost {

namespace v1 {
class Estimate;
}

enum class Detail : uint8_t { kSummary, kKernels };

// Prices a graph as it stands, and writes the reply.
void WriteEstimate(const Prepared& prepared, const Target& target, Detail detail,
                   const Cancellation& cancellation, v1::Estimate& reply);

}  // namespace graphcost
