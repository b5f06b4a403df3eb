#include "costmodel/analysis/cost.h"

#include <algorithm>
#include <numeric>

#include "costmodel/analysis/schedule.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/node_view.h"

namespace graphcost {

double Cost::busy_us() const { return std::accumulate(kernel_us.begin(), kernel_us.end(), 0.0); }

Cost Price(const Graph& graph, const Target& target, KernelObserver observe) {
  Cost cost{.overhead_us = target.costs.run_overhead_us,
            .reserved_bytes = target.costs.reserved_bytes};
  Schedule schedule(target);
  const Residue residue = Lower(graph, target, [&](const Step& step) {
    const KernelTime time = TimeStep(step, target);
    cost.kernel_us[static_cast<size_t>(time.bound)] += step.repeats * time.time_us;
    cost.launches += step.repeats;
    cost.flops += step.repeats * step.flops();
    cost.bytes += step.repeats * step.bytes();
    if (step.kernel.components.front().macs > 0)
      cost.arithmetics |= 1U << static_cast<int>(step.kernel.arithmetic);
    cost.activation_bytes = std::max(cost.activation_bytes, step.activation_bytes);
    observe(step, time, schedule.Add(step, time.time_us));
  });
  const double finish_us = schedule.Finish(residue);
  cost.time_us = finish_us + cost.overhead_us;
  cost.launch_us = std::max(finish_us - cost.busy_us(), 0.0);
  cost.weight_bytes = residue.weight_bytes;
  cost.activation_bytes = std::max(cost.activation_bytes, residue.activation_bytes);
  return cost;
}

Counts Count(const Graph& graph) {
  Counts counts;
  for (const NodeId id : graph.nodes()) {
    for (const NodeId component : ops::Components(graph, id)) {
      const Node& node = graph[component];
      if (node.op->Has(trait::kContracts))
        counts.macs += node.origin.repeats * node.op->work(NodeView(graph, node)).macs;
    }
  }
  for (size_t index = 0; index < graph.tensor_ids(); ++index) {
    const Tensor& tensor = graph[TensorId(index)];
    if (tensor.role == Role::kParameter)
      counts.parameters += static_cast<double>(tensor.elements());
  }
  return counts;
}

}  // namespace graphcost
