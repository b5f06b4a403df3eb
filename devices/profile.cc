#include "devices/profile.h"

#include <algorithm>
#include <cmath>

namespace graphcost {
namespace {

constexpr double kMiB = 1 << 20;
constexpr double kGiB = 1 << 30;

// The highest clock at which units that each do `flops` a clock stay within the power limit.
double PowerBoundMhz(const DeviceProfile& device, double flops, double pj_per_flop) {
  if (device.power_limit_w == 0) return HUGE_VAL;
  const double watts_at_1ghz = device.units * flops * pj_per_flop * 1e-3;
  return 1e3 * std::pow(device.power_limit_w / watts_at_1ghz, 1 / device.power.clock_exponent);
}

void DeriveRates(DeviceProfile& device) {
  const Rates& per_clock = device.flops_per_unit_clock;
  const double tensor_mhz = PowerBoundMhz(device, per_clock.f16, device.power.tensor_pj_per_flop);
  const double vector_mhz = PowerBoundMhz(device, per_clock.f32, device.power.vector_pj_per_flop);
  for (const auto rate : {&Rates::f64, &Rates::f32, &Rates::tf32, &Rates::f16, &Rates::bf16,
                          &Rates::f8, &Rates::i8}) {
    const bool tensor = OnTensorCores(device, rate);
    const double mhz = device.clock_mhz * (tensor ? device.tensor_clock_ratio : 1);
    const double flops_per_mhz = device.units * per_clock.*rate * 1e6;
    device.peak_flops.*rate = flops_per_mhz * mhz;
    device.power_bound_flops.*rate = flops_per_mhz * (tensor ? tensor_mhz : vector_mhz);
  }
}

}  // namespace

bool OnTensorCores(const DeviceProfile& device, double Rates::* rate) {
  if (!device.tensor_cores || rate == &Rates::f64 || rate == &Rates::f32) return false;
  // The first tensor cores had no integers, which stayed with a slower dot-product instruction.
  return rate != &Rates::i8 || device.flops_per_unit_clock.i8 >= device.flops_per_unit_clock.f16;
}

void Derive(DeviceProfile& device) {
  device.memory_bytes = device.memory_gib * kGiB;
  device.l2_bytes = device.l2_mib * kMiB;
  device.dram_bytes_per_s = device.memory_bandwidth_gb_s * 1e9;
  device.host_bytes_per_s = device.host_bandwidth_gb_s * 1e9;
  DeriveRates(device);

  device.clock_us = 1 / device.clock_mhz;
  const double unit_clock_us = device.clock_us / device.units;
  // Only a multiply-add does two operations at once.
  device.vector_op_us = unit_clock_us / (device.flops_per_unit_clock.f32 / 2);
  device.special_op_us = unit_clock_us / device.special_ops_per_unit_clock;
  device.dram_byte_us = 1e6 / (device.dram_bytes_per_s * device.memory.dram_efficiency);
  // Nobody builds a cache that is slower than the memory behind it.
  device.l2_byte_us =
      std::min(unit_clock_us / device.memory.l2_bytes_per_unit_clock, device.dram_byte_us);
}

}  // namespace graphcost
