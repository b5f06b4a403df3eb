#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "costmodel/timing/kernel.h"
#include "devices/profile.h"

// What holds on every GPU. Sizes are doubles throughout, so that no product of them overflows.
namespace graphcost::timing {

// A kernel, and where it runs.
struct Launch {
  const Kernel& kernel;
  const DeviceProfile& device;
  const RuntimeProfile& runtime;
};

// A time for which the compute units are occupied, and what they wait for most.
struct Busy {
  double us = 0;
  Bound bound = Bound::kCompute;
};

// What a kernel's components ask of the device, beyond moving the kernel's operands once.
struct Demand {
  Busy busy;
  double setup_us = 0;  // Overlaps with nothing.
  double reread_dram_bytes = 0;
  double reread_cache_bytes = 0;
  double stream_efficiency = 1;
  std::optional<double> exposed_share;  // In place of the device's.
  double operand_sets = 1;              // That a benchmark of this kernel takes in turn.

  void Add(Busy part) {
    if (part.us > busy.us) busy.bound = part.bound;
    busy.us += part.us;
  }
  void SlowStreams(double efficiency) {
    stream_efficiency = std::min(stream_efficiency, efficiency);
  }
};

// The cores that a kernel's products run on.
struct Cores {
  double flop_us;   // The whole device's time for one operation, at the boost clock.
  double throttle;  // The boost clock over the clock that the power limit allows.
  double burst_us;  // How long the board can overdraw. Zero in the middle of a longer run.
  double operand_bytes;
  bool tensor;
  const TileModel& tiles;
};

// `power_share` is how much these operands make the cores draw, relative to random ones.
Cores CoresOf(const Launch& launch, double power_share = 1);

// The kernel's time, from its demands and its operands.
KernelTime Settle(const Launch& launch, const Demand& demand);

inline double Volume(const form::Extent& extent) {
  return static_cast<double>(extent[0]) * extent[1] * extent[2];
}

inline double CeilDiv(double count, double step) { return std::ceil(count / step); }
inline double RoundUp(double count, double step) { return CeilDiv(count, step) * step; }

// Two things that proceed at once take a little longer than the slower, most of all when equal.
inline double Overlap(double a, double b, double exposed_share) {
  const auto [less, more] = std::minmax(a, b);
  return less > 0 ? more + exposed_share * less * (less / more) : more;
}

inline double Overlap(double a, double b, const DeviceProfile& device) {
  return Overlap(a, b, device.exposed_share);
}

inline Busy Overlap(Busy a, Busy b, const DeviceProfile& device) {
  return {Overlap(a.us, b.us, device), a.us >= b.us ? a.bound : b.bound};
}

inline Busy Faster(Busy a, Busy b) { return b.us < a.us ? b : a; }

// The share of a working set that L2 still holds when it is next used.
inline double Retained(double bytes, const DeviceProfile& device) {
  const double fill = bytes / (device.l2_bytes * device.memory.l2_usable_share);
  return 1 / (1 + fill * fill * fill);
}

// The time for one byte of a working set of `bytes`.
inline double ByteUs(double bytes, const DeviceProfile& device) {
  return device.dram_byte_us + Retained(bytes, device) * (device.l2_byte_us - device.dram_byte_us);
}

// The time to write `bytes` of scratch and read them back.
inline double RoundTripUs(double bytes, const DeviceProfile& device) {
  return 2 * bytes * ByteUs(bytes, device);
}

// Slows work that takes `us` at the boost clock, `active_us` of it in arithmetic, to the power
// limit. Idle cores draw less, so a throttled GPU wins back part of its stalls as a higher clock.
inline double Throttled(double us, double active_us, const Cores& cores,
                        const DeviceProfile& device) {
  if (cores.throttle == 1 || us == 0) return us;
  const double regained = (us - active_us) / device.power.clock_exponent;
  const double sustained_us = cores.throttle * (us - regained);
  return us + std::max(0.0, sustained_us - us) * (sustained_us / (sustained_us + cores.burst_us));
}

// The time of the arithmetic that is not in products, and of `extra_ops` on the same cores.
inline Busy VectorTime(const Work& work, double extra_ops, const DeviceProfile& device) {
  return {std::max((work.vector_ops + extra_ops) * device.vector_op_us,
                   work.special_ops * device.special_op_us)};
}

}  // namespace graphcost::timing
