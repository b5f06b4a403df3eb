#pragma once

#include "absl/functional/function_ref.h"
#include "costmodel/graph/graph.h"
#include "costmodel/runtimes/runtime.h"
#include "costmodel/timing/kernel.h"

namespace graphcost {

// One kernel of a run, with what the host does around it.
struct Step {
  NodeId node;
  bool is_copy = false;  // It only makes an operand of `node` contiguous.
  Kernel kernel;
  double repeats = 1;
  double views = 0;             // Ops since the last kernel that the host ran without a launch.
  bool host_waits = false;      // The host needs its result before it can go on.
  double activation_bytes = 0;  // Allocated while it runs.

  double flops() const;
  double bytes() const { return kernel.read_bytes + kernel.written_bytes; }
};

// What is left when the last kernel has been visited.
struct Residue {
  double views = 0;
  double weight_bytes = 0;
  double activation_bytes = 0;  // Inputs and outputs.
};

// Assigns storage to a bound graph's tensors and visits the kernels that run, in order. The graph
// does not change, and a step lasts only for its visit.
Residue Lower(const Graph& graph, const Target& target, absl::FunctionRef<void(const Step&)> visit);

// The time of one launch of a step.
KernelTime TimeStep(const Step& step, const Target& target);

}  // namespace graphcost
