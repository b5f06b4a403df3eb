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

Threads Blocked(const Dense& dense, const DeviceProfile& device) {
  const SliceModel& model = device.slice;
  Block block = ChooseBlock(dense.width * dense.height, dense.copies * dense.output_slices, device);
  block.slices = std::min(block.slices, dense.output_slices);
  if (dense.height == 1) block = {block.width * block.height, 1, block.slices};
  const double pixels = block.width * block.height;
  const double input_cost = dense.taps > 1 ? model.spatial_load_cost : 1;
  return {.count = dense.copies * CeilDiv(dense.width, block.width) *
                   CeilDiv(dense.height, block.height) * CeilDiv(dense.output_slices, block.slices),
          .steps = dense.input_slices * dense.taps,
          .loads = pixels * input_cost + block.slices * kWeightLoads * model.weight_load_cost,
          .macs = pixels * block.slices * kSliceMacs,
          .step_clocks = model.step_clocks,
          .stores = pixels * block.slices};
}

Busy DenseTime(const Dense& dense, const Launch& launch) {
  if (dense.output_slices == 0) return {};
  const bool one_pixel = dense.width * dense.height * dense.taps == 1;
  return ThreadsTime(
      one_pixel ? FullyConnected(dense, launch.device.slice) : Blocked(dense, launch.device),
      launch);
}

Busy ProductTime(double batch, double m, double n, double k, const Launch& launch) {
  return DenseTime(
      {.copies = batch, .width = m, .input_slices = Slices(k), .output_slices = Slices(n)}, launch);
}

// A plain 3x3 filter has a kernel of its own, where 2x2 outputs share 4x4 inputs and the weights.
Threads Depthwise(const form::Convolution& form, const SliceModel& model) {
  constexpr form::Extent kOnes{1, 1, 1};
  const form::Window& window = form.window;
  const double planes = 1.0 * window.batch * window.output[0] * Slices(form.output_channels);
  const double weight_cost = model.window_weight_cost;
  if (window.size == form::Extent{1, 3, 3} && window.stride == kOnes && window.dilation == kOnes) {
    return {.count = planes * CeilDiv(window.output[1], 2) * CeilDiv(window.output[2], 2),
            .loads = 16 * model.window_load_cost + 10 * weight_cost,
            .macs = 4 * 9 * 4,
            .stores = 4};
  }
  return {.count = planes * window.output[1] * window.output[2],
          .steps = Volume(window.size),
          .loads = model.window_load_cost + weight_cost,
          .macs = 4};
}

}  // namespace

void Add(const form::Convolution& form, const Work& /*work*/, const Launch& launch,
         Demand& demand) {
  if (form.groups > 1 && form.groups == form.input_channels) {
    return demand.Add(ThreadsTime(Depthwise(form, launch.device.slice), launch));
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
