#include "costmodel/timing/delegate.h"

// The delegate runs every product as a convolution, or as its fully connected kernel.
namespace graphcost::timing::delegate {
namespace {

constexpr double kSliceMacs = 16;  // One input slice into one output slice.
constexpr double kWeightLoads = 4;

// A convolution that is not depthwise. A batch of products has one row of the output for each.
struct Dense {
  Grid output;
  double groups = 1;
  double input_channels = 1;  // Of a group.
  double taps = 1;
  double stride = 1;
  bool weights_by_row = false;

  double steps() const { return Slices(input_channels) * taps; }
  bool pointwise() const { return taps == 1 && stride == 1; }
};

bool Divides(double divisor, double number) { return RoundUp(number, divisor) == number; }

// Four threads share the inputs of each output slice, and no weight is used twice.
Threads FullyConnected(const Dense& dense, const DeviceProfile& device) {
  constexpr double kThreadsPerSlice = 4;
  const SliceModel& model = device.slice;
  return {.grid = {dense.output.z, kThreadsPerSlice},
          .group = {model.wave_threads / kThreadsPerSlice, kThreadsPerSlice},
          .tunable = false,
          .register_load = kLightRegisterLoad,
          .steps = CeilDiv(dense.steps(), kThreadsPerSlice),
          .macs = kSliceMacs,
          .loads = 1 + kWeightLoads * model.weight_load_cost,
          .step_clocks = model.fully_connected_step_clocks,
          .stores = 1 / kThreadsPerSlice};
}

bool FitsConstantMemory(const Dense& dense, const Launch& launch) {
  constexpr double kMostOutputSlices = 8;
  const double weights = dense.input_channels * dense.taps * 4 * dense.output.z;
  return dense.groups == 1 && !dense.weights_by_row && dense.output.z <= kMostOutputSlices &&
         weights * BytesOf(launch.kernel.storage) <= launch.device.slice.constant_bytes;
}

// With few weights, a thread computes every slice of its pixel, and the weights cost no loads.
Threads WithConstantWeights(const Dense& dense, const SliceModel& model) {
  return {.grid = {dense.output.x, dense.output.y},
          .register_load = kLightRegisterLoad,
          .steps = dense.steps(),
          .macs = 4 * dense.output.z * dense.input_channels / Slices(dense.input_channels),
          .loads = 1,
          .spread_loads = model.window_stride_cost * SkippedPixels(dense.stride),
          .step_clocks = model.stream_step_clocks,
          .stores = dense.output.z};
}

// How many outputs a thread should take. More reuse more of what it loads, and leave fewer threads.
double BlockSize(const Dense& dense, const DeviceProfile& device) {
  const double waves = CeilDiv(dense.output.count(), device.slice.wave_threads) / device.units;
  double size = 1;
  while (size < 8 && waves >= size * device.slice.block_waves) size *= 2;
  return size;
}

// An Adreno pays as much for a weight as for an input, so its blocks are square.
Grid AdrenoBlock(double size) {
  return {size >= 2 ? 2.0 : 1.0, size >= 8 ? 2.0 : 1.0, size >= 4 ? 2.0 : 1.0};
}

// An Apple GPU shares weights across a wave, so its blocks take mostly slices.
Grid AppleBlock(double size, const Grid& output, const SliceModel& model) {
  Grid block;
  if (size >= 2 && model.pairs_pixels) {
    (!Divides(2, output.y) && Divides(2, output.x) ? block.x : block.y) = 2;
    size /= 2;
  }
  if (size >= 4 && (output.z == 3 || Divides(4, output.z) || output.z >= 16)) {
    block.z = std::min(output.z, 4.0);
  } else if (size >= 2 && (Divides(2, output.z) || output.z >= 4)) {
    block.z = 2;
  }
  return block;
}

Grid ChooseBlock(const Dense& dense, const DeviceProfile& device) {
  const double size = BlockSize(dense, device);
  Grid block = device.vendor == Vendor::kApple ? AppleBlock(size, dense.output, device.slice)
                                               : AdrenoBlock(size);
  if (dense.weights_by_row || dense.output.y == 1) block = {block.x * block.y, 1, block.z};
  // A block's slices must belong to one group.
  while (dense.groups > 1 && block.z > 1 && !Divides(block.z, dense.output.z / dense.groups))
    block.z = std::floor(block.z / 2);
  return block;
}

// Each step needs a row of weights across all output slices. A row that overflows the texture cache
// is fetched anew by every wave.
double MissClocks(const Dense& dense, const Launch& launch) {
  const SliceModel& model = launch.device.slice;
  double fill =
      dense.output.z * kSliceMacs * BytesOf(launch.kernel.storage) / model.near_cache_bytes;
  for (int i = 0; i < 3; ++i) fill *= fill;
  return model.miss_clocks * (1 - 1 / (1 + fill));
}

Threads Blocked(const Dense& dense, const Launch& launch) {
  constexpr double kSpatialRegisterLoad = 4.0 / 3;  // Coordinates and bounds checks.
  const SliceModel& model = launch.device.slice;
  const Grid block = ChooseBlock(dense, launch.device);
  const Grid grid = dense.output.In(block);
  const double pixels = block.x * block.y;
  const double weight_cost =
      model.weight_load_cost * (1 + (dense.groups > 1 ? model.grouped_slowdown : 0));
  // Metal's kernel numbers its threads in one line, with a wave in each group.
  const bool linear = launch.device.vendor == Vendor::kApple;
  return {.grid = linear ? Grid{grid.count()} : grid,
          .group = linear ? Grid{model.wave_threads} : ConvolutionGroup(grid),
          .tunable = !linear,
          .register_load = dense.pointwise() ? 1 : kSpatialRegisterLoad,
          .steps = dense.steps(),
          .macs = block.count() * kSliceMacs,
          .loads = pixels + block.z * kWeightLoads * weight_cost,
          .spread_loads = dense.pointwise()
                              ? 0
                              : pixels * (model.spatial_load_cost +
                                          model.stride_load_cost * SkippedPixels(dense.stride)),
          .step_clocks = model.step_clocks + MissClocks(dense, launch),
          .closing_loads = model.block_cost,
          .stores = block.count()};
}

Busy DenseTime(const Dense& dense, const Launch& launch) {
  if (dense.output.count() * dense.steps() == 0) return {};
  if (dense.output.x * dense.output.y * dense.taps * dense.groups == 1)
    return ThreadsTime(FullyConnected(dense, launch.device), launch);
  if (FitsConstantMemory(dense, launch))
    return ThreadsTime(WithConstantWeights(dense, launch.device.slice), launch);
  return ThreadsTime(Blocked(dense, launch), launch);
}

Busy ProductTime(double batch, double m, double n, double k, const Launch& launch) {
  return DenseTime(
      {.output = {m, batch, Slices(n)}, .input_channels = k, .weights_by_row = batch > 1}, launch);
}

// A transposed convolution's threads stand at its result, and skip the taps that fall between its
// inputs.
Dense DenseOf(const form::Convolution& form) {
  const double groups = std::max<double>(1, form.groups);
  form::Window window = form.window;
  if (form.pass != form::Convolution::Pass::kInputGradient) {
    return {.output = OutputGrid(window, groups * Slices(form.output_channels / groups)),
            .groups = groups,
            .input_channels = form.input_channels / groups,
            .taps = Volume(window.size),
            .stride = 1.0 * window.stride[2]};
  }
  window.output = window.input;
  return {.output = OutputGrid(window, groups * Slices(form.input_channels / groups)),
          .groups = groups,
          .input_channels = form.output_channels / groups,
          .taps = Volume(window.size) / Volume(window.stride)};
}

// 3x3 filters have kernels of their own, in which a thread's outputs share inputs and weights.
Grid DepthwiseBlock(const form::Window& window, const DeviceProfile& device) {
  constexpr form::Extent kOnes{1, 1, 1};
  if (window.size != form::Extent{1, 3, 3} || window.dilation != kOnes) return {};
  if (window.stride == kOnes) return {2, 2};
  return {1, device.vendor == Vendor::kApple && window.stride[1] == 2 ? 2.0 : 1.0};
}

Threads Depthwise(const form::Convolution& form, const DeviceProfile& device) {
  Threads threads = WindowThreads(form.window, form.output_channels,
                                  DepthwiseBlock(form.window, device), device.slice);
  threads.loads += Volume(form.window.size) / threads.steps * device.slice.window_weight_cost;
  return threads;
}

// A thread takes one pixel through a whole chain of narrow convolutions, in its registers.
Threads ThinChain(const form::Convolution& head, const Launch& launch) {
  const SliceModel& model = launch.device.slice;
  Threads threads{.grid = OutputGrid(head.window, 1),
                  .register_load = kLightRegisterLoad,
                  .loads = Slices(head.input_channels) * Volume(head.window.size),
                  .step_clocks = model.stream_step_clocks};
  for (const Work& work : launch.kernel.components) {
    if (const auto* link = std::get_if<form::Convolution>(&work.form)) {
      threads.macs += work.macs / std::max(1.0, threads.grid.count());
      threads.stores = Slices(link->output_channels);
    }
  }
  return threads;
}

bool IsConvolution(const Work& work) {
  return std::holds_alternative<form::Convolution>(work.form);
}

}  // namespace

void Add(const form::Convolution& form, const Work& work, const Launch& launch, Demand& demand) {
  const auto& components = launch.kernel.components;
  if (&work != &*std::ranges::find_if(components, IsConvolution)) return;
  if (std::ranges::count_if(components, IsConvolution) > 1) {
    demand.Add(ThreadsTime(ThinChain(form, launch), launch));
  } else if (form.groups > 1 && form.groups == form.input_channels) {
    demand.Add(ThreadsTime(Depthwise(form, launch.device), launch));
  } else {
    demand.Add(DenseTime(DenseOf(form), launch));
  }
}

void Add(const form::Product& form, const Work& /*work*/, const Launch& launch, Demand& demand) {
  demand.Add(ProductTime(form.batch, form.m, form.n, form.k, launch));
}

// There is no fused kernel: two products and a softmax pass the scores through memory.
void Add(const form::Attention& form, const Work& work, const Launch& launch, Demand& demand) {
  const DeviceProfile& device = launch.device;
  const double heads = 1.0 * form.batch * form.heads;
  const double score_bytes = heads * form.queries * form.keys * BytesOf(launch.kernel.storage);
  demand.Add(ProductTime(heads, form.queries, form.keys, form.key_width, launch));
  demand.Add(ProductTime(heads, form.queries, form.value_width, form.keys, launch));
  demand.Add(Overlap(VectorTime(work, 0, device),
                     {2 * RoundTripUs(score_bytes, device), Bound::kMemory}, device));
  // Keys and values are first rearranged as weights, each by a kernel of its own.
  const double head_bytes = heads * form.keys * BytesOf(launch.kernel.storage);
  demand.Add({RoundTripUs(head_bytes * (1.0 * form.key_width + form.value_width), device),
              Bound::kMemory});
  demand.setup_us += 4 * device.kernel_floor_us * device.slice.queued_floor_ratio;
}

// Each step is unrolled into two fully connected kernels and one for the gates.
void Add(const form::Recurrence& form, const Work& work, const Launch& launch, Demand& demand) {
  const double steps = 1.0 * form.steps * form.directions;
  const Busy step = ProductTime(1, form.batch, 1.0 * form.gates * form.hidden_width,
                                1.0 * form.input_width + form.hidden_width, launch);
  demand.Add({steps * step.us, step.bound});
  demand.Add({steps * 3 * launch.device.kernel_floor_us, Bound::kLatency});
  demand.Add(VectorTime(work, 0, launch.device));
  const double weight_bytes = launch.kernel.weight_bytes;
  demand.reread_dram_bytes += std::max<double>(0, form.steps - 1) * weight_bytes *
                              (1 - Retained(weight_bytes, launch.device));
}

}  // namespace graphcost::timing::delegate
