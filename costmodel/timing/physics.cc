#include "costmodel/timing/physics.h"

#include "costmodel/timing/timing.h"

namespace graphcost::timing {
namespace {

struct ArithmeticTraits {
  double Rates::* rate;
  double operand_bytes;
  Arithmetic fallback;  // What libraries use where the hardware lacks the type.
};

// In the order of Arithmetic. Every device has f32.
constexpr ArithmeticTraits kArithmetics[] = {
    {&Rates::f64, 8, Arithmetic::kF32},  {&Rates::f32, 4, Arithmetic::kF32},
    {&Rates::tf32, 4, Arithmetic::kF32}, {&Rates::f16, 2, Arithmetic::kF32},
    {&Rates::bf16, 2, Arithmetic::kF32}, {&Rates::f8, 1, Arithmetic::kF16},
    {&Rates::i8, 1, Arithmetic::kF16},
};

const ArithmeticTraits& TraitsOf(Arithmetic arithmetic) {
  return kArithmetics[static_cast<size_t>(arithmetic)];
}

// A loop over more than the cache holds evicts each line just before it is needed.
double RetainedInLoop(double bytes, const DeviceProfile& device) {
  const double fill = bytes / (device.l2_bytes * device.memory.l2_usable_share);
  return 1 / (1 + std::pow(fill, device.memory.l2_cliff));
}

// DRAM is spared the fresh operands that L2 kept, and the results that it keeps in turn.
Busy MemoryTime(const Launch& launch, const Demand& demand) {
  const auto& [kernel, device, runtime] = launch;
  const double bytes = kernel.read_bytes + kernel.written_bytes;
  const double fresh =
      kernel.alone ? kernel.read_bytes : std::min(kernel.fresh_bytes, kernel.read_bytes);
  const double retained =
      kernel.alone ? RetainedInLoop(demand.operand_sets * fresh + kernel.written_bytes, device)
                   : Retained(fresh + kernel.written_bytes, device);
  const double read = kernel.read_bytes - retained * fresh + demand.reread_dram_bytes;
  const double written = (1 - retained) * kernel.written_bytes;
  // The bus loses time where it turns from reads to writes.
  const double dram_bytes =
      read + written + (device.memory.write_cost - 1) * std::min(read, written);
  const double dram_us = dram_bytes * device.dram_byte_us;
  const double cache_us = (bytes + demand.reread_cache_bytes) * device.l2_byte_us;
  return {std::max(dram_us, cache_us) / demand.stream_efficiency,
          dram_us >= cache_us ? Bound::kMemory : Bound::kCache};
}

}  // namespace

Cores CoresOf(const Launch& launch, double power_share) {
  const DeviceProfile& device = launch.device;
  const Arithmetic arithmetic = EffectiveArithmetic(device, launch.kernel.arithmetic);
  const ArithmeticTraits& traits = TraitsOf(arithmetic);
  const bool tensor = OnTensorCores(device, traits.rate);
  const double speedup = arithmetic == Arithmetic::kF16 && launch.runtime.accumulates_in_f16
                             ? device.f16_accumulation_speedup
                             : 1;
  // The clock falls as a root of the draw, here to first order.
  const double draw = 1 + (power_share * speedup - 1) / device.power.clock_exponent;
  return {.flop_us = 1e6 / (device.peak_flops.*traits.rate * speedup),
          .throttle = std::max(
              1.0, draw * device.peak_flops.*traits.rate / device.power_bound_flops.*traits.rate),
          .burst_us = launch.kernel.alone ? device.power.burst_us : 0,
          .operand_bytes = traits.operand_bytes,
          .tensor = tensor,
          .tiles = tensor ? device.tensor : device.vector};
}

KernelTime Settle(const Launch& launch, const Demand& demand) {
  const Busy memory = MemoryTime(launch, demand);
  const double both_us = Overlap(demand.busy.us, memory.us,
                                 demand.exposed_share.value_or(launch.device.exposed_share));
  const Bound bound = demand.busy.us >= memory.us ? demand.busy.bound : memory.bound;
  const double fixed_us = launch.device.kernel_floor_us + demand.setup_us;
  return {.time_us = fixed_us + both_us,
          .compute_us = demand.busy.us,
          .memory_us = memory.us,
          .bound = both_us > fixed_us ? bound : Bound::kLatency};
}

}  // namespace graphcost::timing

namespace graphcost {

Arithmetic EffectiveArithmetic(const DeviceProfile& device, Arithmetic requested) {
  while (requested != Arithmetic::kF32 &&
         device.peak_flops.*timing::TraitsOf(requested).rate == 0) {
    requested = timing::TraitsOf(requested).fallback;
  }
  return requested;
}

double PeakFlops(const DeviceProfile& device, Arithmetic requested) {
  return device.peak_flops.*timing::TraitsOf(EffectiveArithmetic(device, requested)).rate;
}

}  // namespace graphcost
