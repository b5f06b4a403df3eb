#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Profiles after merging. A member's name, such as `winograd.min_tiles`, is also its name in files
// and overrides; constants.cc gives each its bounds.
namespace graphcost {

enum class Vendor : uint8_t { kNvidia, kQualcomm, kApple };

inline constexpr std::string_view kVendorNames[] = {"nvidia", "qualcomm", "apple"};

constexpr std::string_view NameOf(Vendor vendor) {
  return kVendorNames[static_cast<size_t>(vendor)];
}

// A rate for each type that products are computed in. Zero where the hardware lacks the type.
struct Rates {
  double f64 = 0;
  double f32 = 0;
  double tf32 = 0;
  double f16 = 0;
  double bf16 = 0;
  double f8 = 0;
  double i8 = 0;
};

// When LiteRT runs a 3x3 convolution as Winograd. A slice is four channels.
struct WinogradRule {
  int64_t min_input_slices = 0;
  int64_t min_output_slices = 0;
  int64_t min_tiles = 0;
};

// Inclusive, on unpadded counts.
struct ThinChannelLimits {
  int64_t depthwise_channels = 0;
  int64_t depthwise_weights = 0;  // Channels x filter height x filter width.
  int64_t output_channels = 0;
  int64_t weights = 0;  // Input channels x filter height x filter width x output channels.
};

// Which chains of narrow convolutions LiteRT runs as one kernel.
struct ThinPointwiseRule {
  ThinChannelLimits f16;
  ThinChannelLimits f32;
  int64_t max_convolutions = 0;  // A depthwise head is not counted. Zero turns the fusion off.
  int64_t constant_budget_bytes = 0;
  bool any_convolution_heads = false;    // Otherwise only a depthwise convolution starts a chain.
  bool any_elementwise_between = false;  // Otherwise only the ReLU family and PReLU.
};

// A change that a device, or a request's override, makes to one constant of a runtime.
struct RuntimeAdjustment {
  std::string runtime;  // Empty for every runtime.
  size_t constant = 0;  // Its place in RuntimeConstants().
  double value = 0;
  bool scales = false;  // `value` is a factor.
};

struct DeviceProfile {
  std::string id;
  std::string name;
  std::string architecture;
  Vendor vendor = Vendor::kNvidia;
  std::string default_runtime;
  std::vector<std::string_view> unverified;  // The datasheet figures that no source confirms.
  std::vector<RuntimeAdjustment> runtime_adjustments;

  // The datasheet. A unit is an SM, an Adreno compute unit or an Apple GPU core.
  double units = 0;
  double clock_mhz = 0;  // With boost.
  double memory_gib = 0;
  double memory_bandwidth_gb_s = 0;
  double l2_mib = 0;
  double host_bandwidth_gb_s = 0;  // From pageable host memory to the device.
  Rates flops_per_unit_clock;

  WinogradRule winograd;
  ThinPointwiseRule thin_pointwise;

  // What Derive() computes from the above.
  double memory_bytes = 0;
  double l2_bytes = 0;
  double dram_bytes_per_s = 0;
  double host_bytes_per_s = 0;
  Rates peak_flops;  // Dense, a second.
};

// Brings the derived members up to date, after a constant has changed.
void Derive(DeviceProfile& device);

struct RuntimeProfile {
  std::string id;
  std::string name;
  std::vector<Vendor> vendors;

  double host_launch_us = 0;   // Host time to issue one kernel.
  double host_view_us = 0;     // Host time of an op that launches nothing.
  double graph_launch_us = 0;  // For each kernel of a replayed CUDA graph.
  double run_overhead_us = 0;  // The fixed cost of a whole run and of waiting for it.
  double reserved_bytes = 0;   // Context and workspaces.

  // The range of a prediction, as factors, where no residuals say better.
  double range_low_factor = 1;
  double range_high_factor = 1;
};

}  // namespace graphcost
