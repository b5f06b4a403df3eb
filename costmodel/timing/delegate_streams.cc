#include "costmodel/timing/delegate.h"

namespace graphcost::timing::delegate {

void Add(const form::Elementwise& form, const Work& work, const Launch& launch, Demand& demand) {
  // A linked op works on the slices that its producer's threads hold.
  const bool linked = &work != launch.kernel.components.data();
  if (!linked) demand.Add(ThreadsTime({.count = Slices(form.elements), .loads = 1}, launch));
  demand.Add(VectorTime(work, 0, launch.device));
}

void Add(const form::Movement& form, const Work& work, const Launch& launch, Demand& demand) {
  // Unless whole slices move together, a thread gathers its four channels one by one.
  const double loads = form.run % 4 == 0 || form.run >= form.elements ? 1 : 4;
  demand.Add(ThreadsTime({.count = Slices(form.elements), .loads = loads}, launch));
  demand.Add(VectorTime(work, 0, launch.device));
}

void Add(const form::Pooling& form, const Work& /*work*/, const Launch& launch, Demand& demand) {
  const form::Window& window = form.window;
  demand.Add(ThreadsTime({.count = Volume(window.output) * window.batch * Slices(form.channels),
                          .steps = Volume(window.size),
                          .loads = TapCost(window, launch.device.slice),
                          .macs = 4},
                         launch));
}

void Add(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand) {
  using Kind = form::Reduction::Kind;
  if (form.kind == Kind::kScan || form.kind == Kind::kSort) {
    return library::Add(form, work, launch, demand);
  }
  const DeviceProfile& device = launch.device;
  const bool over_channels = form.inner == 1;
  const double lines = form.outer * Slices(form.inner);
  const double slices = over_channels ? Slices(form.length) : form.length;
  const double passes = form.kind == Kind::kReduce ? 1 : 3;
  // A work group shares a line, and adds up its threads' parts through local memory.
  constexpr double kLargestGroup = 256;
  const double group = over_channels && lines > kLargestGroup ? 1 : std::min(slices, kLargestGroup);
  if (lines * slices == 0) return;
  Busy busy = ThreadsTime({.count = lines * group,
                           .steps = passes * CeilDiv(slices, group),
                           .loads = device.slice.window_load_cost,
                           .stores = form.kind == Kind::kReduce ? 0 : slices / group},
                          launch);
  if (group > 1) {
    busy.us += CeilDiv(lines, device.units) * device.slice.reduction_group_clocks * device.clock_us;
  }
  demand.Add(busy);
  demand.Add(VectorTime(work, 0, device));
}

}  // namespace graphcost::timing::delegate
