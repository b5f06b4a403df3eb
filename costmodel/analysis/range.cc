#include "costmodel/analysis/range.h"

#include <algorithm>
#include <cmath>

namespace graphcost {
namespace {

// A convolution may come with three transforms, or with copies of its operands.
constexpr double kMostLaunchesOfOp = 4;
// A model's range is questioned when this share of its time is in kinds that no timed model has.
constexpr double kNotableShare = 0.1;
constexpr double kUnverifiedWidening = 1.25;

// The figures that all rates follow from.
constexpr std::string_view kDecisiveFigures[] = {"units", "clock_mhz", "memory_bandwidth_gb_s",
                                                 "flops_per_unit_clock.f32"};

const Spread* Find(const std::vector<Spread>& spreads, std::string_view runtime, WorkKind work) {
  const auto found = std::ranges::find_if(spreads, [&](const Spread& spread) {
    return spread.work == work && spread.runtime == runtime;
  });
  return found == spreads.end() ? nullptr : &*found;
}

// In factors. Whatever was not measured is no more certain than anything that was.
Range Prior(const RuntimeProfile& runtime) {
  Range range{runtime.range_low_factor, runtime.range_high_factor,
              runtime.spreads.empty() ? "a default: this runtime has no timings"
                                      : "a default: such work has no timings here"};
  for (const Spread& spread : runtime.spreads) {
    range.low_us = std::min(range.low_us, spread.low_factor);
    range.high_us = std::max(range.high_us, spread.high_factor);
  }
  return range;
}

// Its main figures are hearsay, and too few timings stand behind it to tell.
bool Unconfirmed(const DeviceProfile& device) {
  constexpr double kLeastRows = 3;
  double rows = 0;
  for (const Spread& spread : device.spreads) rows += spread.rows;
  return rows < kLeastRows &&
         std::ranges::find_first_of(device.unverified, kDecisiveFigures) != device.unverified.end();
}

Range Factors(WorkKind work, const DeviceProfile& device, const RuntimeProfile& runtime) {
  if (Unconfirmed(device)) {
    const Range prior = Prior(runtime);
    return {std::pow(prior.low_us, kUnverifiedWidening),
            std::pow(prior.high_us, kUnverifiedWidening),
            "unverified figures; `graphcost calibrate` narrows it"};
  }
  if (const Spread* own = Find(device.spreads, runtime.id, work))
    return {own->low_factor, own->high_factor, "timings of such work on this GPU"};
  if (const Spread* others = Find(runtime.spreads, runtime.id, work))
    return {others->low_factor, others->high_factor, "timings of such work on other GPUs only"};
  return Prior(runtime);
}

}  // namespace

WorkKind KindOf(const Cost& cost) {
  if (cost.launches > kMostLaunchesOfOp) return WorkKind::kModel;
  return static_cast<WorkKind>(std::ranges::max_element(cost.work_us) - cost.work_us.begin());
}

Range RangeOf(const Cost& cost, const DeviceProfile& device, const RuntimeProfile& runtime) {
  const WorkKind work = KindOf(cost);
  Range range = Factors(work, device, runtime);
  const double rare_us = cost.work_us[static_cast<size_t>(WorkKind::kCollective)] +
                         cost.work_us[static_cast<size_t>(WorkKind::kSequential)] +
                         cost.kernel_us[static_cast<size_t>(Bound::kCpu)];
  if (work == WorkKind::kModel && rare_us > 0) {
    const Range prior = Prior(runtime);
    const double share = rare_us / cost.time_us;
    range.low_us += share * std::min(0.0, prior.low_us - range.low_us);
    range.high_us += share * std::max(0.0, prior.high_us - range.high_us);
    if (share > kNotableShare) range.basis = "a default: no timed model has such kernels";
  }
  return {range.low_us * cost.time_us, range.high_us * cost.time_us, range.basis};
}

}  // namespace graphcost
