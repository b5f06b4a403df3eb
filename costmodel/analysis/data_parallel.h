#pragma once

#include "costmodel/analysis/cost.h"

namespace graphcost {

// What a training step costs one of several GPUs that each run it on a batch of their own.
// Collectives run on a second stream, and cost only the time for which the kernels wait for them.
Cost PriceDataParallel(const Graph& graph, const Target& target, KernelObserver observe);

}  // namespace graphcost
