#include "costmodel/timing/metal.h"

namespace graphcost::timing::metal {
namespace {

using library::Matrices;

struct Tile {
  double narrow;
  double wide;
};

constexpr Tile kTiles[] = {{64, 64}, {32, 32}, {8, 32}};
constexpr double kStep = 16;  // Of k, staged in threadgroup memory at a time.
constexpr double kMostSplits = 16;
constexpr double kShortestSplit = 128;
constexpr double kResidentTiles = 4;  // On a core.

struct Kernels {
  double efficiency = 1;
  double gather_ops = 0;  // Added for each staged element of the taller matrix.
  bool splits = false;
};

// The cores that multiply also stage the operands and write the results, so the three add up.
Busy TiledTime(const Matrices& size, const Kernels& kernels, const Launch& launch) {
  const DeviceProfile& device = launch.device;
  const SimdModel& model = device.simd;
  const auto [narrow, wide] = std::minmax(size.m, size.n);
  const double mac_us = 2 * CoresOf(launch).flop_us / model.efficiency;
  const double k = RoundUp(size.k, kStep);
  Busy best{HUGE_VAL};
  for (const Tile& tile : kTiles) {
    const double tiles = size.batch * CeilDiv(narrow, tile.narrow) * CeilDiv(wide, tile.wide);
    const double area = tile.narrow * tile.wide;
    const double staging_ops =
        (tile.narrow + tile.wide) * model.staging_ops + tile.wide * kernels.gather_ops;
    const double tile_us = (k * (area * mac_us + staging_ops * device.vector_op_us) +
                            area * model.result_ops * device.vector_op_us) /
                           kernels.efficiency;
    const bool underfills = kernels.splits && tiles < kResidentTiles * device.units;
    const double splits =
        underfills ? std::clamp(std::floor(k / kShortestSplit), 1.0, kMostSplits) : 1;
    const Busy math{RoundUp(tiles * splits, device.units) * tile_us / splits};
    const Busy chain{k / splits * model.step_clocks * device.clock_us, Bound::kLatency};
    best = Faster(best, Overlap(math, chain, device));
  }
  return best;
}

// F(6x6, 3x3): 64 products, between transforms that go through memory.
Busy Winograd(const form::Convolution& form, const Launch& launch) {
  constexpr double kPositions = 64;
  const form::Window& window = form.window;
  const double inputs = form.input_channels;
  const double outputs = form.output_channels;
  const double tiles = window.batch * CeilDiv(window.output[1], 6) * CeilDiv(window.output[2], 6);
  const double scratch = kPositions * (tiles * (inputs + outputs) + inputs * outputs);
  Busy busy = TiledTime({kPositions, tiles, outputs, inputs},
                        {.efficiency = launch.runtime.product_efficiency}, launch);
  busy.us += RoundTripUs(scratch * BytesOf(launch.kernel.storage), launch.device) +
             3 * launch.device.kernel_floor_us;
  return busy;
}

bool SuitsWinograd(const form::Convolution& form) {
  constexpr form::Extent kOnes{1, 1, 1};
  const form::Window& window = form.window;
  return window.size == form::Extent{1, 3, 3} && window.stride == kOnes &&
         window.dilation == kOnes && form.input_channels % 32 == 0 &&
         form.output_channels % 32 == 0 && 1.0 * form.input_channels + form.output_channels >= 256;
}

// MLX gathers windows in its product kernel only for images with whole steps of channels, or with
// very few. Otherwise a kernel first writes every window out.
bool Unfolds(const form::Convolution& form, const RuntimeProfile& runtime) {
  const form::Window& window = form.window;
  const bool line = window.input[0] == 1 && window.input[1] == 1;
  const bool ragged = form.input_channels > 4 && form.input_channels % 16 != 0;
  return runtime.unfold_ops > 0 && Volume(window.size) > 1 && (line || ragged);
}

}  // namespace

void Add(const form::Product& form, const Work& work, const Launch& launch, Demand& demand) {
  const Matrices size{1.0 * form.batch, 1.0 * form.m, 1.0 * form.n, 1.0 * form.k};
  if (size.batch * size.m * size.n * size.k == 0) return;
  // A product with a vector has a kernel that streams the matrix.
  if (std::min(form.m, form.n) == 1) return demand.Add({4 * work.macs * CoresOf(launch).flop_us});
  demand.Add(TiledTime(
      size, {.efficiency = launch.runtime.product_efficiency, .splits = form.batch == 1}, launch));
}

void Add(const form::Convolution& form, const Work& work, const Launch& launch, Demand& demand) {
  const auto& [kernel, device, runtime] = launch;
  if (form.groups != 1 || form.pass != form::Convolution::Pass::kForward || work.macs == 0)
    return library::Add(form, work, launch, demand);
  const double taps = Volume(form.window.size);
  const Matrices size{1, form.window.batch * Volume(form.window.output), 1.0 * form.output_channels,
                      taps * RoundUp(form.input_channels, 4)};
  if (Unfolds(form, runtime)) {
    const double elements = size.m * taps * form.input_channels;
    demand.Add({elements * runtime.unfold_ops * device.vector_op_us});
    demand.Add(TiledTime(size, {.efficiency = runtime.product_efficiency}, launch));
    demand.reread_dram_bytes += 2 * elements * BytesOf(kernel.storage);
    demand.setup_us += device.kernel_floor_us;
    return;
  }
  // Whole vectors of four channels are found at once.
  const double gather_ops =
      taps > 1 ? runtime.gather_ops / (form.input_channels % 4 == 0 ? 4 : 1) : 0;
  const Busy gathered =
      TiledTime(size, {.efficiency = runtime.product_efficiency, .gather_ops = gather_ops}, launch);
  demand.Add(SuitsWinograd(form) ? Faster(gathered, Winograd(form, launch)) : gathered);
}

}  // namespace graphcost::timing::metal
