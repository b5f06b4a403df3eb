#include "costmodel/timing/library.h"

// Kernels that pass over their operands once, and do little with each element.
namespace graphcost::timing::library {
namespace {

constexpr double kSectorBytes = 32;  // The least that a load takes from L2.

}  // namespace

void Add(const form::Elementwise& form, const Work& work, const Launch& launch, Demand& demand) {
  // The members of a fusion share their indices, so only the first works them out.
  const bool first = &work == launch.kernel.components.data();
  const bool indexes = first && (form.broadcasts || launch.kernel.strided);
  const double index_ops = indexes ? form.elements * launch.runtime.indexing_ops : 0;
  demand.Add(VectorTime(work, index_ops, launch.device));
  if (first) demand.SlowStreams(launch.runtime.stream_efficiency);
}

void Add(const form::Movement& form, const Work& work, const Launch& launch, Demand& demand) {
  const bool indexes = form.run < form.elements || launch.kernel.strided;
  const bool first = &work == launch.kernel.components.data();
  const double index_ops = indexes && first ? form.elements * launch.runtime.copy_ops : 0;
  demand.Add(VectorTime(work, index_ops, launch.device));
  demand.SlowStreams(launch.runtime.stream_efficiency);

  // A short run uses only a part of each sector. Neighbouring threads find about half of the rest
  // in their unit's own cache.
  const double element_bytes = BytesOf(launch.kernel.storage);
  const double run = std::max<double>(1, form.run);
  const double unused_bytes = std::max(0.0, kSectorBytes / run - element_bytes);
  demand.reread_cache_bytes += form.elements * unused_bytes / 2;
}

void Add(const form::Pooling& form, const Work& work, const Launch& launch, Demand& demand) {
  const double outputs = Volume(form.window.output) * form.window.batch * form.channels;
  const double ops_per_output =
      launch.runtime.indexing_ops + launch.runtime.pool_ops_per_tap * Volume(form.window.size);
  demand.Add(VectorTime(work, outputs * ops_per_output, launch.device));
  demand.SlowStreams(launch.runtime.stream_efficiency);
}

// A ring: each GPU sends 2(n - 1) parts of 1/n of the buffer, one after another.
void Add(const form::AllReduce& form, const Work& /*work*/, const Launch& launch, Demand& demand) {
  if (form.gpus < 2) return;
  const DeviceProfile& device = launch.device;
  const CollectiveModel& model = device.collective;
  const double hops = 2.0 * (form.gpus - 1);
  const double bytes = launch.kernel.written_bytes;
  const double sent_bytes = bytes * hops / form.gpus;
  double us = sent_bytes / (model.peer_bandwidth_gb_s * 1e3);
  if (device.link_bandwidth_gb_s > 0) {
    // Small buffers go by a protocol that spends half of the link on flags.
    const double ramp = 1 + model.ramp_bytes / (model.ramp_bytes + bytes);
    us = ramp * sent_bytes / (device.link_bandwidth_gb_s / 2 * 1e3 * model.link_efficiency);
  }
  demand.Add({us + hops * model.hop_us, Bound::kLink});
  demand.setup_us += model.launch_us;
}

}  // namespace graphcost::timing::library
