#include <bit>

#include "costmodel/timing/library.h"

namespace graphcost::timing::library {
namespace {

using Kind = form::Reduction::Kind;

constexpr double kLongestLineInRegisters = 1024;
constexpr double kWarpLanes = 32;
constexpr double kCacheLineBytes = 128;

// A block of threads takes each line, finds its statistics, then reads it again to write it.
void AddLines(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand) {
  const auto& [kernel, device, runtime] = launch;
  const ReductionModel& model = device.reduction;
  const bool softmax = form.kind == Kind::kSoftmax;
  const double lines = 1.0 * form.outer * form.inner;
  const double line_bytes = form.length * BytesOf(kernel.storage);
  const bool long_lines = form.length > kLongestLineInRegisters;
  const double rereads =
      softmax ? (long_lines ? runtime.softmax_rereads : 0) : runtime.normalize_rereads;

  const double resident_lines = std::min(
      lines, device.units * (softmax ? model.softmax_lines_per_unit : model.lines_per_unit));
  const double reread_bytes = rereads * lines * line_bytes;
  demand.reread_cache_bytes += reread_bytes;
  demand.reread_dram_bytes += reread_bytes * (1 - Retained(resident_lines * line_bytes, device));
  if (form.inner == 1 && std::fmod(line_bytes, kCacheLineBytes) != 0)
    demand.SlowStreams(runtime.reduction_efficiency / (1 + model.unaligned_slowdown));

  // A short softmax line belongs to one warp, which pads it to a power of two and needs no
  // barriers.
  const bool in_warp = softmax && !long_lines;
  const double lanes = in_warp ? std::bit_ceil(static_cast<uint64_t>(form.length))
                               : RoundUp(form.length, kWarpLanes);
  const double ops = softmax ? runtime.softmax_ops : runtime.normalize_ops;
  Busy all = VectorTime(work, lines * lanes * ops, device);
  if (!in_warp && (long_lines || form.inner == 1)) {
    const double clocks =
        softmax ? model.softmax_line_clocks : model.line_clocks * runtime.normalize_barriers;
    all = Overlap(all, {lines * clocks * device.clock_us / device.units, Bound::kLatency}, device);
  }
  demand.Add(all);
  // The last line ends alone, at the pace of one block.
  demand.setup_us += (2 + rereads) * line_bytes * device.clock_us / model.block_bytes_per_clock;
}

// Partial results are combined by a second step, so a few long lines still fill the device.
void AddReduce(const form::Reduction& form, const Work& work, const Launch& launch,
               Demand& demand) {
  const DeviceProfile& device = launch.device;
  const double lines = 1.0 * form.outer * form.inner;
  const double lanes = form.inner == 1 ? RoundUp(form.length, kWarpLanes) : form.length;
  demand.Add(VectorTime(work, lines * (lanes + launch.runtime.indexing_ops), device));
  demand.setup_us += device.memory.latency_us * (lines < device.units ? 2 : 1);
}

// The sums must be complete before any element is written, so the operands are read twice.
void AddBatchStatistics(const form::Reduction& form, const Work& work, const Launch& launch,
                        Demand& demand) {
  const auto& [kernel, device, runtime] = launch;
  const double rereads =
      kernel.channels_last ? runtime.statistics_rereads : runtime.planar_statistics_rereads;
  const double reread_bytes = rereads * kernel.read_bytes;
  demand.reread_cache_bytes += reread_bytes;
  demand.reread_dram_bytes += reread_bytes * (1 - Retained(kernel.read_bytes, device));
  // Without channels last one block takes each channel, so a narrow layer leaves units idle.
  const double channels = 1.0 * form.outer * form.inner;
  const double moved =
      (kernel.read_bytes + reread_bytes + kernel.written_bytes) / BytesOf(kernel.storage);
  const double block_clocks =
      kernel.channels_last ? 0 : moved / channels / runtime.statistics_per_clock;
  demand.Add(Overlap(VectorTime(work, work.vector_ops, device),
                     {block_clocks * device.clock_us, Bound::kLatency}, device));
  demand.setup_us += device.kernel_floor_us;
}

// Radix passes over keys and their indices, through memory unless a line fits on chip.
void AddSort(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand) {
  constexpr double kOpsPerPass = 24;
  constexpr double kIndexBytes = 4;
  constexpr double kLongestLineOnChip = 4096;
  const DeviceProfile& device = launch.device;
  const double elements = 1.0 * form.outer * form.length * form.inner;
  const double key_bytes = BytesOf(launch.kernel.storage);
  const double passes = std::ceil(key_bytes);
  demand.Add(VectorTime(work, elements * passes * kOpsPerPass, device));
  demand.setup_us += passes * device.kernel_floor_us;
  if (form.length > kLongestLineOnChip) {
    demand.Add(
        {passes * RoundTripUs(elements * (key_bytes + kIndexBytes), device), Bound::kMemory});
  }
}

// Along an outer axis a thread walks the whole line; along the last, blocks pass on their totals.
void AddScan(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand) {
  constexpr double kLoadsInFlight = 8;
  const DeviceProfile& device = launch.device;
  const double waits = form.inner > 1 ? form.length / kLoadsInFlight : 2;
  demand.Add(Overlap(VectorTime(work, 4 * work.vector_ops, device),
                     {waits * device.memory.latency_us, Bound::kLatency}, device));
}

}  // namespace

void Add(const form::Reduction& form, const Work& work, const Launch& launch, Demand& demand) {
  if (1.0 * form.outer * form.length * form.inner == 0) return;
  demand.SlowStreams(launch.runtime.reduction_efficiency);
  switch (form.kind) {
    case Kind::kReduce:
      return AddReduce(form, work, launch, demand);
    case Kind::kSoftmax:
    case Kind::kNormalize:
      return AddLines(form, work, launch, demand);
    case Kind::kBatchStatistics:
      return AddBatchStatistics(form, work, launch, demand);
    case Kind::kScan:
      return AddScan(form, work, launch, demand);
    case Kind::kSort:
      return AddSort(form, work, launch, demand);
  }
}

}  // namespace graphcost::timing::library
