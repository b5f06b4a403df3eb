#include <bit>
#include <cstdint>

#include "costmodel/timing/delegate.h"

namespace graphcost::timing::delegate {
namespace {

constexpr double kWinogradPositions = 36;

// A thread for each slice.
Threads Stream(double slices, double loads, const SliceModel& model) {
  return {.grid = {slices},
          .group = {model.wave_threads},
          .tunable = false,
          .register_load = kLightRegisterLoad,
          .loads = loads,
          .step_clocks = model.stream_step_clocks};
}

// On Metal a thread transforms a slice of a whole tile. Elsewhere it writes one row of the tile,
// and still loads all 36 positions.
Threads WinogradTransform(const form::Elementwise& form, const Work& work, const Launch& launch) {
  const auto& [kernel, device, runtime] = launch;
  const double side = kernel.winograd == Kernel::Winograd::kInput ? 6 : 4;
  const double threads_per_tile = device.vendor == Vendor::kApple ? 1 : side;
  const double tiles = kernel.winograd == Kernel::Winograd::kInput
                           ? Slices(form.elements) / kWinogradPositions
                           : Slices(form.elements) / (side * side);
  Threads threads = Stream(std::ceil(tiles) * threads_per_tile, kWinogradPositions, device.slice);
  threads.macs = work.vector_ops / 2 / std::max(1.0, threads.grid.x) * device.slice.transform_cost;
  threads.stores = side * side / threads_per_tile;
  return threads;
}

// A work group shares a long line, and adds up its threads' parts through local memory. Over an
// image the group is a square, with a power of two for its side.
Threads AlongLines(const Grid& lines, double length, bool square, const SliceModel& model) {
  constexpr double kSmallestGroup = 64;
  constexpr double kLargestGroup = 256;
  const double span = square ? std::sqrt(length) : length;
  const double side =
      std::bit_floor(static_cast<uint32_t>(std::min(span, square ? 16 : kLargestGroup)));
  const Grid group{side, square ? side : 1};
  Threads threads{.grid = lines,
                  .register_load = kLightRegisterLoad,
                  .steps = length,
                  .macs = 4,
                  .loads = model.reduction_load_cost,
                  .step_clocks = model.stream_step_clocks};
  if (group.count() < kSmallestGroup) return threads;
  threads.grid = {group.x, group.y, lines.count()};
  threads.group = group;
  threads.tunable = false;
  threads.steps = square ? std::pow(CeilDiv(std::round(span), side), 2) : CeilDiv(span, side);
  threads.closing_macs = model.reduction_group_macs;
  threads.stores = 0;
  return threads;
}

}  // namespace

void Add(const form::Elementwise& form, const Work& work, const Launch& launch, Demand& demand) {
  const auto& [kernel, device, runtime] = launch;
  const bool first = &work == kernel.components.data();
  if (first && kernel.winograd != Kernel::Winograd::kNone)
    return demand.Add(ThreadsTime(WinogradTransform(form, work, launch), launch));
  if (first) demand.Add(ThreadsTime(Stream(Slices(form.elements), 1, device.slice), launch));
  // A linked op works on the slices that its producer's threads hold, in their type.
  demand.Add({std::max(2 * work.vector_ops * CoresOf(launch).flop_us,
                       work.special_ops * device.special_op_us)});
}

void Add(const form::Movement& form, const Work& work, const Launch& launch, Demand& demand) {
  // Unless channels move together, a thread gathers its four one by one.
  const double loads = form.run >= std::min<int64_t>(4, form.elements) ? 1 : 4;
  demand.Add(ThreadsTime(Stream(Slices(form.elements), loads, launch.device.slice), launch));
  demand.Add(VectorTime(work, 0, launch.device));
}

void Add(const form::Pooling& form, const Work& /*work*/, const Launch& launch, Demand& demand) {
  demand.Add(
      ThreadsTime(WindowThreads(form.window, form.channels, {}, launch.device.slice), launch));
}

void Add(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand) {
  using Kind = form::Reduction::Kind;
  if (form.kind == Kind::kScan || form.kind == Kind::kSort) {
    return library::Add(form, work, launch, demand);
  }
  const SliceModel& model = launch.device.slice;
  const bool over_channels = form.inner == 1;
  const double length = over_channels ? Slices(form.length) : form.length;
  const Grid lines{1.0 * form.outer, 1, Slices(form.inner)};
  if (lines.count() * length == 0) return;
  Threads threads = AlongLines(lines, length, !over_channels, model);
  if (form.kind != Kind::kReduce) {
    // Two passes find the statistics. The third reads the line as any kernel would, and writes it.
    threads.stores = threads.steps;
    threads.closing_loads = threads.steps;
    threads.loads = 1;
    threads.steps *= 2;
    demand.Add(VectorTime(work, 0, launch.device));
  }
  demand.Add(ThreadsTime(threads, launch));
}

}  // namespace graphcost::timing::delegate
