#include "costmodel/timing/library.h"

// FlashAttention: a block of threads takes a tile of queries through all the keys that it sees.
namespace graphcost::timing::library {
namespace {

constexpr double kTileSide = 128;      // Queries or keys.
constexpr double kDecodeQueries = 16;  // Up to this many, heads that share keys share a tile.
constexpr double kRowStep = 16;
constexpr double kUsualWidth = 256;     // Of a key and a value together.
constexpr double kLeastGroup = 4;       // Fewer heads for each key head need no tile.
constexpr double kShortestSplit = 256;  // Of the keys.

// One unit's time for one score: both products, and the softmax between them.
double ScoreUs(const form::Attention& form, double passes, const Cores& cores,
               const Launch& launch) {
  const DeviceProfile& device = launch.device;
  const double width = RoundUp(form.key_width, 32) + RoundUp(form.value_width, 32);
  const double efficiency =
      device.attention.efficiency * (width > kUsualWidth ? device.attention.wide_efficiency : 1);
  const double us = 2 * width * cores.flop_us / efficiency +
                    (device.attention.ops_per_score + (form.masked ? 4 : 0)) * device.vector_op_us;
  return passes * us * device.units / launch.runtime.attention_efficiency;
}

// A block loads its queries and stores its results, however few keys it sees.
double SetupUs(const form::Attention& form, double clocks, const DeviceProfile& device) {
  const double width = (1.0 * form.key_width + form.value_width) / kUsualWidth;
  return clocks * device.clock_us * (1 + device.attention.setup_width_share * (width - 1));
}

// The side of a tile, or of the tiles, that cover `count` queries or keys.
double Padded(double count, const AttentionModel& model) {
  return std::max(model.least_side,
                  RoundUp(count, count > kTileSide / 2 ? kTileSide / 2 : kRowStep));
}

Busy Prefill(const form::Attention& form, double score_us, double active_us, const Cores& cores,
             const DeviceProfile& device) {
  const AttentionModel& model = device.attention;
  // Heads that share keys fill a tile together when one alone cannot.
  const double sharing = CeilDiv(form.heads, std::max<double>(1, form.kv_heads));
  const double packed = std::clamp(std::floor(kTileSide / form.queries), 1.0, sharing);
  const double head_tiles = std::lerp(form.heads, CeilDiv(form.heads, packed), model.head_packing);
  const double rows = std::min(kTileSide, Padded(form.heads / head_tiles * form.queries, model));
  const double query_tiles = CeilDiv(form.queries, kTileSide);
  const double most_keys = Padded(form.keys, model);
  // A causal tile stops at the diagonal, which the last one reaches at the last key.
  const double skipped = form.causal ? std::min(most_keys, (query_tiles - 1) * kTileSide) / 2 : 0;
  const double setup_us = SetupUs(form, model.block_setup_clocks, device);
  const double mean_us = setup_us + rows * (most_keys - skipped) * score_us;
  const double longest_us = rows * most_keys * score_us / model.lone_block_efficiency;

  // Uneven tiles do not run in waves.
  const double waves = query_tiles * form.batch * head_tiles / device.units;
  const double rounded = skipped > 0 ? waves : RoundedWaves(waves, cores.tiles.wave_rounding);
  const double us = Overlap(rounded * mean_us, longest_us, device);
  return {Throttled(us, active_us * (1 - skipped / most_keys), cores, device)};
}

// Few queries leave too few tiles, so the keys are split among the units too.
Busy Decode(const form::Attention& form, double score_us, const Launch& launch) {
  const DeviceProfile& device = launch.device;
  const double kv_heads = std::max<double>(1, form.kv_heads);
  const double queries = CeilDiv(form.heads, kv_heads) * form.queries;
  const double rows = RoundUp(queries, kRowStep);
  const double key_bytes =
      (1.0 * form.key_width + form.value_width) * BytesOf(launch.kernel.storage);
  const Busy key = Overlap(
      {rows * score_us},
      {key_bytes * device.clock_us / device.memory.unit_bytes_per_clock, Bound::kCache}, device);
  const double waves = form.batch * kv_heads / device.units;
  const double keys = std::max(waves * form.keys, std::min<double>(form.keys, kShortestSplit));
  const double setup_us = SetupUs(form, device.attention.decode_setup_clocks, device) *
                          (queries < kLeastGroup ? device.attention.ungrouped_setup_share : 1);
  return {keys * key.us + waves * setup_us, key.bound};
}

}  // namespace

void Add(const form::Attention& form, const Work& work, const Launch& launch, Demand& demand) {
  const DeviceProfile& device = launch.device;
  const double macs = 1.0 * form.batch * form.heads * form.queries * form.keys *
                      (1.0 * form.key_width + form.value_width);
  if (macs == 0) return;
  const Cores cores = CoresOf(launch);
  // The backward pass goes over the same scores, with more products for each.
  const double passes = std::max(1.0, work.macs / macs);
  const double score_us = ScoreUs(form, passes, cores, launch);
  if (form.causal && form.queries == form.keys) {
    // A serving library also copies the new keys and values into its paged cache.
    const double new_bytes = 1.0 * form.batch * form.kv_heads * form.keys *
                             (1.0 * form.key_width + form.value_width) *
                             BytesOf(launch.kernel.storage);
    demand.setup_us +=
        launch.runtime.kv_cache_copies * 2 * new_bytes *
        ByteUs(launch.kernel.read_bytes + launch.kernel.written_bytes + new_bytes, device);
  }
  if (form.queries <= kDecodeQueries && form.queries < form.keys) {
    demand.Add(Decode(form, score_us, launch));
    demand.setup_us += device.attention.decode_launch_us;
    demand.SlowStreams(device.attention.decode_stream_efficiency);
  } else {
    demand.Add(Prefill(form, score_us, 2 * passes * macs * cores.flop_us, cores, device));
    demand.setup_us += CallUs(
        form.causal ? device.attention.causal_launch_us : device.attention.launch_us, launch);
  }
}

}  // namespace graphcost::timing::library
