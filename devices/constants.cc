#include "devices/constants.h"

#include <cmath>
#include <type_traits>
#include <utility>

#include "base/error.h"

namespace graphcost {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of members.

// A row of the table for `Profile`. The member's path is the constant's name.
#define CONSTANT(role, member, low, high)                                           \
  Constant<Profile> {                                                               \
    #member, ConstantRole::role, low, high,                                         \
        std::is_integral_v<decltype(std::declval<Profile>().member)>,               \
        [](const Profile& profile) { return static_cast<double>(profile.member); }, \
        [](Profile& profile, double value) {                                        \
          profile.member = static_cast<decltype(profile.member)>(value);            \
        }                                                                           \
  }

#define TILE_CONSTANTS(core)                                                                     \
  CONSTANT(kFitted, core.efficiency, 0.1, 1),                                                    \
      CONSTANT(kFitted, core.feed_bytes_per_clock, 2, 512),                                      \
      CONSTANT(kFitted, core.stream_efficiency, 0.1, 1),                                         \
      CONSTANT(kFitted, core.setup_clocks, 1, 20000),                                            \
      CONSTANT(kFitted, core.step_clocks, 0.1, 2000),                                            \
      CONSTANT(kFitted, core.store_bytes_per_clock, 1, 1024),                                    \
      CONSTANT(kFitted, core.wave_rounding, 0, 1), CONSTANT(kFitted, core.split_rounding, 0, 1), \
      CONSTANT(kFitted, core.exposed_share, 0, 1), CONSTANT(kFitted, core.edge_waste, 0, 1),     \
      CONSTANT(kFitted, core.least_batched_area, 16, 32768),                                     \
      CONSTANT(kFitted, core.unaligned_slowdown, 0, 10),                                         \
      CONSTANT(kFitted, core.split_clocks, 0, 1e5), CONSTANT(kFitted, core.launch_us, 0, 100),   \
      CONSTANT(kFitted, core.split_clocks_per_result, 0.001, 100),                               \
      CONSTANT(kFitted, core.convolution_efficiency, 0.05, 1),                                   \
      CONSTANT(kFitted, core.least_convolution_area, 16, 32768)

#define THIN_CONSTANTS(type)                                          \
  CONSTANT(kFact, thin_pointwise.type.depthwise_channels, 0, 1e9),    \
      CONSTANT(kFact, thin_pointwise.type.depthwise_weights, 0, 1e9), \
      CONSTANT(kFact, thin_pointwise.type.output_channels, 0, 1e9),   \
      CONSTANT(kFact, thin_pointwise.type.weights, 0, 1e9)

// NOLINTEND(bugprone-macro-parentheses)

}  // namespace

std::span<const Constant<DeviceProfile>> DeviceConstants() {
  using Profile = DeviceProfile;
  static constexpr Constant<Profile> kTable[] = {
      CONSTANT(kDatasheet, units, 1, 1e5),
      CONSTANT(kDatasheet, clock_mhz, 10, 1e5),
      CONSTANT(kDatasheet, memory_gib, 0.001, 1e6),
      CONSTANT(kDatasheet, memory_bandwidth_gb_s, 0.1, 1e7),
      CONSTANT(kDatasheet, l2_mib, 0.001, 1e5),
      CONSTANT(kFitted, host_bandwidth_gb_s, 0.01, 1e6),
      CONSTANT(kDatasheet, link_bandwidth_gb_s, 0, 1e6),
      CONSTANT(kDatasheet, power_limit_w, 0, 1e6),

      CONSTANT(kFact, flops_per_unit_clock.f64, 0, 1e7),
      CONSTANT(kFact, flops_per_unit_clock.f32, 1, 1e7),
      CONSTANT(kFact, flops_per_unit_clock.tf32, 0, 1e7),
      CONSTANT(kFact, flops_per_unit_clock.f16, 0, 1e7),
      CONSTANT(kFact, flops_per_unit_clock.bf16, 0, 1e7),
      CONSTANT(kFact, flops_per_unit_clock.f8, 0, 1e7),
      CONSTANT(kFact, flops_per_unit_clock.i8, 0, 1e7),
      CONSTANT(kFact, special_ops_per_unit_clock, 1, 1e5),
      CONSTANT(kFact, tensor_cores, 0, 1),
      CONSTANT(kFact, tensor_clock_ratio, 0.1, 1),
      CONSTANT(kFact, f16_accumulation_speedup, 1, 4),
      CONSTANT(kFitted, kernel_floor_us, 0.1, 1000),
      CONSTANT(kFitted, f8_scaling_us, 0, 100),
      CONSTANT(kFitted, host_slowdown, 0.2, 20),
      CONSTANT(kFitted, exposed_share, 0, 1),

      CONSTANT(kFitted, power.tensor_pj_per_flop, 0.01, 100),
      CONSTANT(kFitted, power.vector_pj_per_flop, 0.1, 1000),
      CONSTANT(kFitted, power.clock_exponent, 1, 4),
      CONSTANT(kFitted, power.convolution_share, 0.1, 1),
      CONSTANT(kFitted, power.burst_us, 1, 1e6),

      CONSTANT(kFitted, memory.dram_efficiency, 0.1, 1),
      CONSTANT(kFitted, memory.write_cost, 1, 4),
      CONSTANT(kFitted, memory.l2_usable_share, 0.02, 1),
      CONSTANT(kFitted, memory.l2_cliff, 1, 32),
      CONSTANT(kFitted, memory.l2_bytes_per_unit_clock, 1, 512),
      CONSTANT(kFitted, memory.unit_bytes_per_clock, 1, 512),
      CONSTANT(kFitted, memory.latency_us, 0.01, 100),

      TILE_CONSTANTS(tensor),
      TILE_CONSTANTS(vector),

      CONSTANT(kFitted, convolution.winograd_efficiency, 0, 1),
      CONSTANT(kFitted, convolution.staged_winograd_efficiency, 0.05, 1),
      CONSTANT(kFitted, convolution.direct_efficiency, 0.01, 1),
      CONSTANT(kFitted, convolution.direct_ops_per_element, 0, 1000),
      CONSTANT(kFitted, convolution.planar_efficiency, 0.005, 1),
      CONSTANT(kFitted, convolution.planar_ops_per_element, 0, 400),
      CONSTANT(kFitted, convolution.conversion_cost, 0.1, 4),
      CONSTANT(kFitted, convolution.planar_pointwise_share, 0, 1),
      CONSTANT(kFitted, convolution.gradient_efficiency, 0.1, 1),
      CONSTANT(kFitted, convolution.stride_waste, 0, 1),

      CONSTANT(kFitted, attention.efficiency, 0.05, 1),
      CONSTANT(kFitted, attention.wide_efficiency, 0.2, 1),
      CONSTANT(kFitted, attention.ops_per_score, 0, 200),
      CONSTANT(kFitted, attention.head_packing, 0, 1),
      CONSTANT(kFitted, attention.least_side, 16, 128),
      CONSTANT(kFitted, attention.block_setup_clocks, 1, 1e5),
      CONSTANT(kFitted, attention.setup_width_share, 0, 1),
      CONSTANT(kFitted, attention.lone_block_efficiency, 0.1, 1),
      CONSTANT(kFitted, attention.launch_us, 0, 100),
      CONSTANT(kFitted, attention.causal_launch_us, 0, 100),
      CONSTANT(kFitted, attention.decode_launch_us, 0, 100),
      CONSTANT(kFitted, attention.decode_setup_clocks, 1, 1e5),
      CONSTANT(kFitted, attention.ungrouped_setup_share, 0.02, 2),
      CONSTANT(kFitted, attention.decode_stream_efficiency, 0.1, 1),

      CONSTANT(kFitted, reduction.line_clocks, 1, 1e4),
      CONSTANT(kFitted, reduction.unaligned_slowdown, 0, 4),
      CONSTANT(kFitted, reduction.softmax_line_clocks, 1, 1e4),
      CONSTANT(kFitted, reduction.block_bytes_per_clock, 0.5, 256),
      CONSTANT(kFitted, reduction.lines_per_unit, 0.5, 64),
      CONSTANT(kFitted, reduction.softmax_lines_per_unit, 0.5, 64),

      CONSTANT(kFitted, collective.launch_us, 0, 1000),
      CONSTANT(kFitted, collective.hop_us, 0, 1000),
      CONSTANT(kFitted, collective.link_efficiency, 0.1, 1),
      CONSTANT(kFitted, collective.ramp_bytes, 1e3, 1e9),
      CONSTANT(kFitted, collective.peer_bandwidth_gb_s, 0.1, 1000),

      CONSTANT(kFact, slice.wave_threads, 1, 1024),
      CONSTANT(kFact, slice.load_lanes, 1, 1024),
      CONSTANT(kFact, slice.resident_threads, 1, 1e6),
      CONSTANT(kFact, slice.resident_groups, 1, 1024),
      CONSTANT(kFact, slice.constant_bytes, 0, 1e6),
      CONSTANT(kFact, slice.block_waves, 0, 1024),
      CONSTANT(kFact, slice.pairs_pixels, 0, 1),
      CONSTANT(kFitted, slice.queued_floor_ratio, 0.1, 10),
      CONSTANT(kFitted, slice.alu_efficiency, 0.1, 1),
      CONSTANT(kFitted, slice.transform_cost, 0.25, 32),
      CONSTANT(kFitted, slice.reduction_group_macs, 1, 10000),
      CONSTANT(kFitted, slice.load_clocks, 0.01, 100),
      CONSTANT(kFitted, slice.store_cost, 0.05, 64),
      CONSTANT(kFitted, slice.thread_cost, 0.05, 256),
      CONSTANT(kFitted, slice.block_cost, 0.05, 1000),
      CONSTANT(kFitted, slice.weight_load_cost, 0.01, 8),
      CONSTANT(kFitted, slice.grouped_slowdown, 0, 4),
      CONSTANT(kFitted, slice.spatial_load_cost, 0, 64),
      CONSTANT(kFitted, slice.stride_load_cost, 0, 64),
      CONSTANT(kFitted, slice.window_load_cost, 0.1, 32),
      CONSTANT(kFitted, slice.paired_load_cost, 0.5, 16),
      CONSTANT(kFitted, slice.short_row_cost, 0, 16),
      CONSTANT(kFitted, slice.window_stride_cost, 0, 16),
      CONSTANT(kFitted, slice.window_weight_cost, 0.01, 16),
      CONSTANT(kFitted, slice.reduction_load_cost, 0.5, 128),
      CONSTANT(kFitted, slice.step_clocks, 1, 10000),
      CONSTANT(kFitted, slice.fully_connected_step_clocks, 1, 10000),
      CONSTANT(kFitted, slice.stream_step_clocks, 1, 10000),
      CONSTANT(kFitted, slice.mac_clocks, 0.01, 32),
      CONSTANT(kFact, slice.near_cache_bytes, 100, 1e6),
      CONSTANT(kFitted, slice.miss_clocks, 0, 10000),
      CONSTANT(kFitted, slice.cold_weight_slowdown, 0, 4),
      CONSTANT(kFitted, slice.later_round_share, 0.05, 1),
      CONSTANT(kFitted, slice.exposed_share, 0, 1),

      CONSTANT(kFitted, simd.efficiency, 0.1, 1),
      CONSTANT(kFitted, simd.staging_ops, 0.1, 100),
      CONSTANT(kFitted, simd.result_ops, 0.1, 500),
      CONSTANT(kFitted, simd.step_clocks, 1, 1000),

      CONSTANT(kFact, cpu.gflops, 0.01, 1e5),
      CONSTANT(kFact, cpu.bandwidth_gb_s, 0.01, 1e4),
      CONSTANT(kFact, cpu.op_us, 0, 1e4),

      CONSTANT(kFact, winograd.min_input_slices, 0, 1e9),
      CONSTANT(kFact, winograd.min_output_slices, 0, 1e9),
      CONSTANT(kFact, winograd.min_tiles, 0, 1e9),
      THIN_CONSTANTS(f16),
      THIN_CONSTANTS(f32),
      CONSTANT(kFact, thin_pointwise.max_convolutions, 0, 1e9),
      CONSTANT(kFact, thin_pointwise.constant_budget_bytes, 0, 1e15),
      CONSTANT(kFact, thin_pointwise.any_convolution_heads, 0, 1),
      CONSTANT(kFact, thin_pointwise.any_elementwise_between, 0, 1),
  };
  return kTable;
}

std::span<const Constant<RuntimeProfile>> RuntimeConstants() {
  using Profile = RuntimeProfile;
  static constexpr Constant<Profile> kTable[] = {
      CONSTANT(kFitted, host_launch_us, 0, 1e4),
      CONSTANT(kFitted, host_product_us, 0, 1e3),
      CONSTANT(kFitted, host_convolution_us, 0, 1e3),
      CONSTANT(kFitted, host_softmax_us, 0, 1e3),
      CONSTANT(kFitted, host_normalize_us, 0, 1e3),

      CONSTANT(kFitted, host_view_us, 0, 1e4),
      CONSTANT(kFitted, lone_convolution_us, 0, 1e4),
      CONSTANT(kFitted, host_backward_share, 0.5, 2),
      CONSTANT(kFitted, host_recording_us, 0, 30),
      CONSTANT(kFitted, graph_launch_us, 0, 1e4),
      CONSTANT(kFitted, engine_launch_us, 0, 1e4),
      CONSTANT(kFitted, engine_entry_us, 0, 1e4),
      CONSTANT(kFitted, host_return_us, 0, 1e4),
      CONSTANT(kFitted, run_overhead_us, 0, 1e6),
      CONSTANT(kFact, reserved_bytes, 0, 1e13),
      CONSTANT(kFact, packs_slices, 0, 1),
      CONSTANT(kFact, accumulates_in_f16, 0, 1),
      CONSTANT(kFact, splits_convolutions, 0, 1),
      CONSTANT(kFact, hoists_narrowing_casts, 0, 1),
      CONSTANT(kFitted, product_efficiency, 0.02, 1),
      CONSTANT(kFitted, convolution_efficiency, 0.02, 1),
      CONSTANT(kFitted, direct_convolution_speed, 0.1, 10),
      CONSTANT(kFitted, direct_filter_gradient_cost, 0.2, 20),
      CONSTANT(kFitted, planar_filter_gradient_cost, 0.2, 20),
      CONSTANT(kFitted, grouped_gradient_efficiency, 0.05, 1),
      CONSTANT(kFitted, convolution_area_share, 0.02, 1),
      CONSTANT(kFitted, library_setup_share, 0, 2),
      CONSTANT(kFitted, attention_efficiency, 0.02, 1),
      CONSTANT(kFitted, stream_efficiency, 0.02, 1),
      CONSTANT(kFitted, reduction_efficiency, 0.02, 1),
      CONSTANT(kFitted, winograd_bias, 0, 1),
      CONSTANT(kFitted, kv_cache_copies, 0, 4),
      CONSTANT(kFitted, product_operand_sets, 1, 64),
      CONSTANT(kFitted, tile_coarseness, 0, 1),
      CONSTANT(kFitted, indexing_ops, 0, 500),
      CONSTANT(kFitted, copy_ops, 0, 500),
      CONSTANT(kFitted, pool_ops_per_tap, 0, 100),
      CONSTANT(kFitted, gather_ops, 0, 500),
      CONSTANT(kFitted, unfold_ops, 0, 5000),
      CONSTANT(kFitted, softmax_ops, 0, 500),
      CONSTANT(kFitted, normalize_ops, 0, 500),
      CONSTANT(kFitted, normalize_barriers, 0.1, 32),
      CONSTANT(kFitted, softmax_rereads, 0, 4),
      CONSTANT(kFitted, normalize_rereads, 0, 4),
      CONSTANT(kFitted, statistics_rereads, 0, 4),
      CONSTANT(kFitted, planar_statistics_rereads, 0, 6),
      CONSTANT(kFitted, statistics_per_clock, 3, 256),
      CONSTANT(kFact, range_low_factor, 0.01, 1),
      CONSTANT(kFact, range_high_factor, 1, 100),
  };
  return kTable;
}

template <typename Profile>
void CheckValue(const Constant<Profile>& constant, double value) {
  const bool within = value >= constant.low && value <= constant.high;
  Require(within && (!constant.whole || value == std::floor(value)),
          "{} is {:g}, but must be a {}number from {:g} to {:g}", constant.name, value,
          constant.whole ? "whole " : "", constant.low, constant.high);
}

template void CheckValue(const Constant<DeviceProfile>&, double);
template void CheckValue(const Constant<RuntimeProfile>&, double);

}  // namespace graphcost
