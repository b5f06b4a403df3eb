#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace graphcost {

// Calls `task` for each index below `count`, on all cores. A task must not throw.
void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> task);

}  // namespace graphcost
