#include <cstdint>

#include "costmodel/timing/delegate.h"

namespace graphcost::timing::delegate {
namespace {

constexpr double kLargestGroup = 512;
constexpr double kLargestConvolutionGroup = 256;
constexpr double kRegisterGranule = 64;  // Threads that get their registers together, at most.

double LargestDivisor(double number, uint32_t limit) {
  if (number <= limit) return std::max(1.0, number);
  const auto whole = static_cast<uint32_t>(std::min<double>(number, UINT32_MAX));
  while (whole % limit != 0) --limit;
  return limit;
}

// A unit holds as many groups as its registers allow, and starts more as they finish. While a wave
// waits for its loads the others run, but waves of one kernel tend to wait at the same time.
Busy TimeInGroups(const Threads& threads, const Grid& group, const Launch& launch) {
  const DeviceProfile& device = launch.device;
  const SliceModel& model = device.slice;
  const double groups = threads.grid.In(group).count();
  const double unit_groups = CeilDiv(groups, device.units);

  const double macs = threads.steps * threads.macs + threads.closing_macs;
  const double lanes = unit_groups * device.units * RoundUp(group.count(), model.wave_threads);
  const double flop_us = CoresOf(launch).flop_us;
  const Busy math{2 * lanes * macs * flop_us / model.alu_efficiency};

  const double step_loads =
      threads.loads + threads.row_loads * 4 / group.x +
      threads.spread_loads * std::min(1.0, group.x * group.y / model.wave_threads);
  const double accesses = threads.steps * step_loads + threads.stores * model.store_cost +
                          threads.closing_loads + model.thread_cost;
  const double halves = std::max(1.0, BytesOf(launch.kernel.storage) / 2);
  const double unit_threads = threads.grid.count() * unit_groups / groups;
  const Busy loads{
      unit_threads * accesses * halves * model.load_clocks / model.load_lanes * device.clock_us,
      Bound::kCache};

  const double registers = threads.register_load *
                           RoundUp(group.count(), std::min(kRegisterGranule, model.wave_threads));
  const double resident =
      std::clamp(std::floor(model.resident_threads / registers), 1.0, model.resident_groups);
  const double rounds = 1 + (CeilDiv(unit_groups, resident) - 1) * model.later_round_share;
  const bool cold = !launch.kernel.alone && launch.kernel.weight_bytes > 0;
  const double clocks = threads.steps * threads.step_clocks + macs * model.mac_clocks;
  const Busy waits{
      rounds * clocks * (1 + (cold ? model.cold_weight_slowdown : 0)) * device.clock_us,
      Bound::kLatency};

  const Busy issue = Overlap(math, loads, device);
  const auto [less, more] = std::minmax(issue.us, waits.us);
  return {more + model.exposed_share * less, issue.us >= waits.us ? issue.bound : waits.bound};
}

}  // namespace

Grid UsualGroup(const Grid& grid) {
  double z = 8;
  while (z > 1 && RoundUp(grid.z, z) != grid.z) z /= 2;
  if (z == 1) z = LargestDivisor(grid.z, 8);
  const double pixels = std::floor(kLargestGroup / z);
  const double x = std::clamp(CeilDiv(grid.x, 2), 1.0, pixels);
  return {x, std::clamp(grid.y, 1.0, std::floor(pixels / x)), z};
}

Grid ConvolutionGroup(const Grid& grid) {
  const double z = LargestDivisor(grid.z, 64);
  const double pixels = std::floor(kLargestConvolutionGroup / z);
  const double x = std::clamp(grid.x, 1.0, pixels);
  const double y = std::clamp(grid.y, 1.0, std::floor(pixels / x));
  return {x, y == grid.y && RoundUp(y, 2) == y ? y / 2 : y, z};
}

Busy ThreadsTime(const Threads& threads, const Launch& launch) {
  if (threads.grid.count() * threads.steps == 0) return {};
  Busy best = TimeInGroups(threads, threads.group, launch);
  if (!launch.kernel.tuned || !threads.tunable) return best;
  // These stand for the many groups that tuning tries.
  for (const double depth : {2, 8, 32}) {
    for (const double size : {128, 256}) {
      const double z = std::min(depth, threads.grid.z);
      const double x = std::min(std::floor(size / z), threads.grid.x);
      const double y = std::min(std::floor(size / z / x), threads.grid.y);
      best = Faster(best, TimeInGroups(threads, {x, y, z}, launch));
    }
  }
  return best;
}

Threads WindowThreads(const form::Window& window, double channels, const Grid& block,
                      const SliceModel& model) {
  const double taps = Volume(window.size);
  const double inputs = window.size[0] * (window.size[1] + (block.y - 1) * window.stride[1]) *
                        (window.size[2] + (block.x - 1) * window.stride[2]);
  const double steps = block.count() > 1 ? 1 : std::max(1.0, taps);
  // Threads that are two pixels apart use half of each cache line at a time.
  const double loads =
      inputs / steps * model.window_load_cost * (block.x > 1 ? model.paired_load_cost : 1);
  return {.grid = OutputGrid(window, Slices(channels)).In(block),
          .register_load = kLightRegisterLoad,
          .steps = steps,
          .macs = 4 * block.count() * taps / steps,
          .loads = loads,
          .spread_loads = loads * model.window_stride_cost * SkippedPixels(window.stride[2]),
          .row_loads = loads * model.short_row_cost,
          .step_clocks = model.stream_step_clocks,
          .stores = block.count()};
}

}  // namespace graphcost::timing::delegate
