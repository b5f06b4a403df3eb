#include "costmodel/timing/delegate.h"

// The delegate runs every product as a convolution, or as its fully connected kernel.
namespace graphcost::timing::delegate {
namespace {

constexpr double kSliceMacs = 16;  // One input slice into one output slice.
constexpr double kWeightLoads = 4;

// A dense convolution, or `copies` of one with weights of their own.
struct Dense {
  double copies = 1;
  double width = 1;  // Of the output. The batch counts as width.
  double height = 1;
  double input_slices = 1;
  double output_slices = 1;
  double taps = 1;

  double weights() const { return kSliceMacs * input_slices * output_slices * taps; }
};

// Four threads share the inputs of each output slice, and no weight is used twice.
Threads FullyConnected(const Dense& dense, const SliceModel& model) {
  constexpr double kThreadsPerSlice = 4;
  return {.count = dense.copies * dense.output_slices * kThreadsPerSlice,
          .steps = CeilDiv(dense.input_slices, kThreadsPerSlice),
          .loads = 1 + kWeightLoads,
          .macs = kSliceMacs,
          .step_clocks = model.fully_connected_step_clocks};
}

// With few weights, a thread computes every slice of its pixel, and the weights cost no loads.
bool FitsConstantMemory(const Dense& dense, const Launch& launch) {
  constexpr double kMostOutputSlices = 8;

  return dense.copies == 1 && dense.output_slices <= kMostOutputSlices &&
         dense.weights() * BytesOf(launch.kernel.storage) <= launch.device.slice.constant_bytes;
}

Threads WithConstantWeights(const Dense& dense) {
  return {.count = dense.width * dense.height,
          .steps = dense.input_slices * dense.taps,
          .loads = 1,
          .macs = dense.output_slices * kSliceMacs,
          .stores = dense.output_slices};
}

Threads Blocked(const Dense& dense, const Launch& launch) {
  const DeviceProfile& device = launch.device;
  const SliceModel& model = device.slice;
  Block block = ChooseBlock(dense.width * dense.height, dense.copies * dense.output_slices, device);
  block.slices = std::min(block.slices, dense.output_slices);
  if (dense.height == 1) block = {block.width * block.height, 1, block.slices};
  const double pixels = block.width * block.height;
  const double input_cost = dense.taps > 1 ? model.spatial_load_cost : 1;
  const double weight_bytes = dense.weights() * BytesOf(launch.kernel.storage);
  const double misses =
      1 + model.miss_slowdown * weight_bytes / (weight_bytes + model.near_cache_bytes);
  return {.count = dense.copies * CeilDiv(dense.width, block.width) *
                   CeilDiv(dense.height, block.height) * CeilDiv(dense.output_slices, block.slices),
          .steps = dense.input_slices * dense.taps,
          .loads =
              misses * (pixels * input_cost + block.slices * kWeightLoads * model.weight_load_cost),
          .macs = pixels * block.slices * kSliceMacs,
          .step_clocks = model.step_clocks,
          .stores = pixels * block.slices};
}

Busy DenseTime(const Dense& dense, const Launch& launch) {
  if (dense.output_slices == 0) return {};
  if (dense.width * dense.height * dense.taps == 1) {
    return ThreadsTime(FullyConnected(dense, launch.device.slice), launch);
  }
  if (FitsConstantMemory(dense, launch)) return ThreadsTime(WithConstantWeights(dense), launch);
  return ThreadsTime(Blocked(dense, launch), launch);
}

Busy ProductTime(double batch, double m, double n, double k, const Launch& launch) {
  return DenseTime(
      {.copies = batch, .width = m, .input_slices = Slices(k), .output_slices = Slices(n)}, launch);
}

// 3x3 filters have kernels of their own, in which a thread's outputs share inputs and weights.
Block DepthwiseBlock(const form::Window& window, const DeviceProfile& device) {
  constexpr form::Extent kOnes{1, 1, 1};
  if (window.size != form::Extent{1, 3, 3} || window.dilation != kOnes) return {};
  if (window.stride == kOnes) return {.width = 2, .height = 2};
  return {.height = device.vendor == Vendor::kApple && window.stride[1] == 2 ? 2.0 : 1.0};
}

Threads Depthwise(const form::Convolution& form, const DeviceProfile& device) {
  const form::Window& window = form.window;
  const Block block = DepthwiseBlock(window, device);
  const double outputs = block.width * block.height;
  const double taps = Volume(window.size);
  const double inputs = window.size[0] * (window.size[1] + (block.height - 1) * window.stride[1]) *
                        (window.size[2] + (block.width - 1) * window.stride[2]);
  // Those kernels are unrolled, so their loads are all in flight at once.
  const double steps = outputs > 1 ? 1 : std::max(1.0, taps);
  const double loads =
      inputs * TapCost(window, device.slice) + taps * device.slice.window_weight_cost;
  return {.count = Slices(form.output_channels) * window.batch * window.output[0] *
                   CeilDiv(window.output[1], block.height) * CeilDiv(window.output[2], block.width),
          .steps = steps,
          .loads = loads / steps,
          .macs = 4 * outputs * taps / steps,
          .stores = outputs};
}

}  // namespace

void Add(const form::Convolution& form, const Work& /*work*/, const Launch& launch,
         Demand& demand) {
  if (form.groups > 1 && form.groups == form.input_channels) {
    return demand.Add(ThreadsTime(Depthwise(form, launch.device), launch));
  }
  // Whichever way the data flows, each output pixel of the forward pass meets every tap once.
  const form::Window& window = form.window;
  const double groups = std::max<double>(1, form.groups);
  Busy busy = DenseTime({.copies = groups,
                         .width = 1.0 * window.batch * window.output[2],
                         .height = 1.0 * window.output[0] * window.output[1],
                         .input_slices = Slices(form.input_channels / groups),
                         .output_slices = Slices(form.output_channels / groups),
                         .taps = Volume(window.size)},
                        launch);
  busy.us /= launch.runtime.convolution_efficiency;
  demand.Add(busy);
}

void Add(const form::Product& form, const Work& /*work*/, const Launch& launch, Demand& demand) {
  Busy busy = ProductTime(form.batch, form.m, form.n, form.k, launch);
  busy.us /= launch.runtime.product_efficiency;
  demand.Add(busy);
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
  demand.setup_us += 2 * device.kernel_floor_us;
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
