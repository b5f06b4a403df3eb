#include <bit>
#include <cstdint>

#include "costmodel/timing/library.h"

namespace graphcost::timing::library {
namespace {

// `narrow` goes along the shorter side of the result.
struct Tile {
  double narrow;
  double wide;
  double per_narrow = 1 / narrow;
  double per_wide = 1 / wide;
};

// The last of each is the kernel for a few rows against a large matrix.
constexpr Tile kTensorTiles[] = {{128, 256}, {128, 128}, {64, 128}, {64, 64}, {32, 64}, {16, 64}};
constexpr Tile kVectorTiles[] = {{128, 128}, {64, 128}, {32, 128}, {32, 32}, {16, 32}, {4, 32}};

constexpr double kShortestSplit = 256;  // Of k.
constexpr double kStepBytes = 32;       // The k loop advances by this much of a row.
constexpr double kAlignmentBytes = 16;

// 1 when every row starts on a 16-byte boundary, and more the narrower the loads must be.
double Misalignment(const form::Product& product, const Cores& cores) {
  const auto rows = static_cast<uint64_t>((product.transpose_a ? product.m : product.k) |
                                          (product.transpose_b ? product.k : product.n) |
                                          (product.n > 1 ? product.n : 0) | 16);
  const double load_bytes = (1 << std::countr_zero(rows)) * cores.operand_bytes;
  return 1 + cores.tiles.unaligned_slowdown * std::max(0.0, 1 - load_bytes / kAlignmentBytes);
}

// A wave of tiles shares its operands through L2, but the next wave finds them only if they fit.
double RereadBytes(const Matrices& size, const Cores& cores, const DeviceProfile& device) {
  const auto [narrow, wide] = std::minmax(size.m, size.n);
  const double wave_side = 160 * std::sqrt(device.units);
  if (narrow <= wave_side) return 0;
  const double line_bytes = size.k * cores.operand_bytes;
  const double lines = 2 * narrow * wide / wave_side - narrow - wide;
  return size.batch * lines * line_bytes * (1 - Retained(narrow * line_bytes, device));
}

}  // namespace

Busy TiledTime(const Matrices& size, const KernelFamily& family, const Cores& cores,
               const DeviceProfile& device) {
  const TileModel& model = cores.tiles;
  const auto [narrow, wide] = std::minmax(size.m, size.n);
  const double k = RoundUp(size.k, kStepBytes / cores.operand_bytes);
  const double per_unit = 1 / device.units;
  const double most_splits = family.splits ? std::max(1.0, std::floor(k / kShortestSplit)) : 1;
  // One unit's time for a multiply-add, for an operand, and for a result.
  const double mac_us = 2 * cores.flop_us * device.units / (model.efficiency * family.efficiency);
  const double load_us = cores.operand_bytes * device.clock_us / model.feed_bytes_per_clock;
  const double store_us =
      std::max(2.0, cores.operand_bytes) * device.clock_us / model.store_bytes_per_clock;
  // Small tiles share a unit, and hide each other's setup.
  const double edge_us = store_us + model.setup_clocks * device.clock_us / (128 * 128);
  const double step_us = model.step_clocks * device.clock_us * cores.operand_bytes / kStepBytes;
  const double active_us = 2 * size.batch * narrow * wide * size.k * cores.flop_us;

  const double trimmed = family.least_area == 0 ? 1 - model.edge_waste : 0;

  Busy best{HUGE_VAL};
  for (const Tile& tile : cores.tensor ? kTensorTiles : kVectorTiles) {
    const double per_result = std::ceil(narrow * tile.per_narrow) * std::ceil(wide * tile.per_wide);
    const double tiles = size.batch * per_result;
    const double whole_area = std::max(tile.narrow * tile.wide, family.least_area);
    // Shapes between these six fit the result more closely.
    const double area = whole_area - trimmed * (whole_area - narrow * wide / per_result);
    const double math_us = area * mac_us;
    const double feed_us = (std::min(narrow, tile.narrow) + std::min(wide, tile.wide)) * load_us;
    const double loop_us = k * Overlap(math_us, feed_us, model.exposed_share);
    const double edges_us = area * edge_us;

    const double waves = tiles * per_unit;
    const double lone_loop_us = loop_us + k * step_us;
    double us = 0;
    if (waves > 1) {
      us = std::max(RoundedWaves(waves, model.wave_rounding) * (loop_us + edges_us),
                    lone_loop_us + edges_us);
    } else {
      // With units to spare, each can take a part of k.
      const double spare = 1 / waves;
      const double splits =
          std::min(spare - model.split_rounding * (spare - std::floor(spare)), most_splits);
      const double sum_clocks = model.split_clocks + area * model.split_clocks_per_result;
      const double split_us = lone_loop_us / splits + sum_clocks * device.clock_us;
      us = edges_us + std::min(lone_loop_us, split_us);
    }
    best = Faster(best, {us, math_us >= feed_us ? Bound::kCompute : Bound::kCache});
    if (whole_area == family.least_area) break;
  }
  if (family.coarseness > 0 && cores.tensor) {
    // An older library keeps its largest tile, in whole waves, once that fills half of the units.
    const Tile& tile = kTensorTiles[0];
    const double waves = size.batch * per_unit * std::ceil(narrow * tile.per_narrow) *
                         std::ceil(wide * tile.per_wide);
    const double us = std::ceil(waves) * tile.narrow * tile.wide * (k * mac_us + edge_us);
    if (waves > 0.5 && narrow > tile.narrow)
      best.us += family.coarseness * std::max(0.0, us - best.us);
  }
  best.us = Throttled(best.us, active_us, cores, device);
  return best;
}

void Add(const form::Product& form, const Work& /*work*/, const Launch& launch, Demand& demand) {
  const Matrices size{1.0 * form.batch, 1.0 * form.m, 1.0 * form.n, 1.0 * form.k};
  if (size.batch * size.m * size.n * size.k == 0) return;
  const Cores cores = CoresOf(launch);
  const bool batched = form.batch > 1;
  const KernelFamily family{.efficiency = launch.runtime.product_efficiency,
                            .least_area = batched ? cores.tiles.least_batched_area : 0,
                            .splits = !batched,
                            .coarseness = launch.runtime.tile_coarseness};
  Busy busy = TiledTime(size, family, cores, launch.device);
  busy.us *= Misalignment(form, cores);
  demand.Add(busy);
  demand.setup_us += CallUs(cores.tiles.launch_us * launch.runtime.library_setup_share, launch);
  if (launch.kernel.arithmetic == Arithmetic::kF8 && cores.operand_bytes == 1) {
    demand.setup_us += launch.device.f8_scaling_us;
  }
  demand.SlowStreams(cores.tiles.stream_efficiency);
  demand.exposed_share = cores.tiles.exposed_share;
  demand.operand_sets = launch.runtime.product_operand_sets;
  demand.reread_dram_bytes += RereadBytes(size, cores, launch.device);
}

void Add(const form::Recurrence& form, const Work& work, const Launch& launch, Demand& demand) {
  const DeviceProfile& device = launch.device;
  const double steps = form.steps;
  const double gate_width = 1.0 * form.gates * form.hidden_width;
  if (steps * form.directions * form.batch * gate_width == 0) return;
  const Cores cores = CoresOf(launch);
  const auto product = [&](double rows, double k) {
    const Matrices size{1.0 * form.directions, rows, gate_width, k};
    return TiledTime(size, {.efficiency = launch.runtime.product_efficiency}, cores, device);
  };
  demand.Add(product(steps * form.batch, form.input_width));
  demand.Add(VectorTime(work, 0, device));

  // Each step is a product and a kernel for the gates, and reads the state's weights again.
  const double weight_bytes =
      gate_width * form.hidden_width * form.directions * cores.operand_bytes;
  const Busy weights{weight_bytes * (1 - Retained(weight_bytes, device)) * device.dram_byte_us,
                     Bound::kMemory};
  const Busy step = Overlap(product(form.batch, form.hidden_width), weights, device);
  demand.Add({steps * step.us, step.bound});
  demand.Add({steps * (2 * device.kernel_floor_us + cores.tiles.launch_us), Bound::kLatency});
}

}  // namespace graphcost::timing::library
