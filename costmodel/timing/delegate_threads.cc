#include "costmodel/timing/delegate.h"

namespace graphcost::timing::delegate {
namespace {

// In the order in which they grow. An Adreno pays as much for a weight as for an input, so its
// blocks are square; an Apple GPU shares weights across a wave, so its blocks take slices first.
constexpr Block kAdrenoBlocks[] = {{1, 1, 1}, {2, 1, 1}, {2, 1, 2}, {2, 2, 2}};
constexpr Block kAppleBlocks[] = {{1, 1, 1}, {1, 1, 2}, {1, 1, 4}, {2, 1, 4}};

}  // namespace

Block ChooseBlock(double pixels, double slices, const DeviceProfile& device) {
  const double waves = pixels * slices / (device.units * device.slice.wave_threads);
  double needed_waves = device.slice.block_waves / 2;
  Block block;
  for (const Block& larger : device.vendor == Vendor::kApple ? kAppleBlocks : kAdrenoBlocks) {
    if (waves >= needed_waves) block = larger;
    needed_waves *= 2;
  }
  block.slices = std::min(block.slices, slices);
  return block;
}

Busy ThreadsTime(const Threads& threads, const Launch& launch) {
  if (threads.count * threads.steps == 0) return {};
  const DeviceProfile& device = launch.device;
  const SliceModel& model = device.slice;
  const double lanes = RoundUp(threads.count, model.wave_threads);
  const double slice_cost = std::max(1.0, BytesOf(launch.kernel.storage) / 2);
  const double accesses =
      threads.steps * threads.loads + threads.stores * model.store_cost + model.thread_cost;

  const Busy math{2 * lanes * threads.steps * threads.macs * CoresOf(launch).flop_us /
                  model.alu_efficiency};
  const Busy loads{lanes * accesses * slice_cost * model.lanes_per_load * device.vector_op_us,
                   Bound::kCache};
  const Busy waits{
      threads.steps * (threads.step_clocks + threads.loads * model.load_clocks) * device.clock_us,
      Bound::kLatency};
  return Overlap(Overlap(math, loads, device), waits, device);
}

}  // namespace graphcost::timing::delegate
