#pragma once

#include "costmodel/runtimes/storage.h"
#include "costmodel/timing/kernel.h"

// Which layouts a runtime's kernels accept and produce.

namespace graphcost {

// Whether the node needs no kernel, because its results are views of its first operand. If so,
// `strides` gets theirs, or stays empty for row-major order.
bool IsView(const Graph& graph, const Node& node, const Storage& storage, Ints& strides);

struct LayoutChoice {
  uint32_t copied_operands =
      0;                // A bit for each operand that must first be copied to another layout.
  Ints result_strides;  // Of the first result. Empty for row-major order.
};

// Chooses as PyTorch does for operands of which some are strided, and notes in `kernel` what the
// layouts mean for its time.
LayoutChoice ChooseLayouts(const Graph& graph, const Node& node, const Storage& storage,
                           Kernel& kernel);

}  // namespace graphcost
