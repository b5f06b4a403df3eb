#include "costmodel/analysis/cost.h"

#include <algorithm>
#include <numeric>

#include "costmodel/analysis/data_parallel.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/node_view.h"
#include "costmodel/timing/timing.h"
#include "devices/profile.h"

namespace graphcost {

double Cost::busy_us() const { return std::accumulate(kernel_us.begin(), kernel_us.end(), 0.0); }

double Tally::Add(const Step& step, const KernelTime& time) {
  cost_.kernel_us[static_cast<size_t>(time.bound)] += step.repeats * time.time_us;
  cost_.work_us[static_cast<size_t>(KindOf(step.kernel))] += step.repeats * time.time_us;
  cost_.launches += step.repeats;
  cost_.flops += step.repeats * step.flops();
  cost_.bytes += step.repeats * step.bytes();
  if (step.kernel.components.front().macs > 0)
    cost_.arithmetics |= 1U << static_cast<int>(step.kernel.arithmetic);
  Observe(step.live_bytes, step.scratch_bytes);
  return schedule_.Add(step, time.time_us);
}

void Tally::Observe(const PhaseBytes& live_bytes, double scratch_bytes) {
  if (live_bytes.total() + scratch_bytes <= cost_.live_bytes.total() + cost_.scratch_bytes) return;
  cost_.live_bytes = live_bytes;
  cost_.scratch_bytes = scratch_bytes;
}

Cost Tally::Finish(const Residue& residue) && {
  const double finish_us = schedule_.Finish(residue);
  cost_.launch_us = std::max(finish_us - cost_.busy_us(), 0.0);
  if (!target_.options.kernel_time_only) cost_.overhead_us = target_.costs.run_overhead_us;
  if (target_.options.upload)
    cost_.upload_us = residue.input_bytes / target_.device.host_bytes_per_s * 1e6;
  cost_.time_us = finish_us + cost_.overhead_us + cost_.upload_us;
  cost_.stored_bytes = residue.stored_bytes;
  cost_.saved_bytes = residue.saved_bytes;
  Observe(residue.live_bytes, 0);
  cost_.reserved_bytes = target_.costs.reserved_bytes;
  return cost_;
}

Cost Price(const Graph& graph, const Target& target, KernelObserver observe) {
  if (target.options.parallel.gpus > 1) return PriceDataParallel(graph, target, observe);
  Tally tally(target);
  const Residue residue = Lowering(graph, target).Run([&](const Step& step) {
    const KernelTime time = TimeStep(step, target);
    observe(step, time, tally.Add(step, time));
  });
  return std::move(tally).Finish(residue);
}

Counts Count(const Graph& graph) {
  Counts counts;
  for (const NodeId id : graph.nodes()) {
    for (const NodeId component : ops::Components(graph, id)) {
      const Node& node = graph[component];
      if (!node.op->Has(trait::kContracts)) continue;
      const double macs = node.origin.repeats * node.op->work(NodeView(graph, node)).macs;
      counts.macs += macs;
      if (node.origin.phase == Phase::kBackward) counts.backward_macs += macs;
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
