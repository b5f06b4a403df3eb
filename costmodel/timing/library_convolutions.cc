#include "costmodel/timing/library.h"

// A library times its algorithms and keeps the fastest, and so does this.
namespace graphcost::timing::library {
namespace {

using Pass = form::Convolution::Pass;

constexpr double kPackedGroupChannels = 32;  // Narrow groups share a tile up to this width.

// One group's sizes.
struct Sizes {
  double groups;
  double input_pixels;  // Over the whole batch.
  double output_pixels;
  double input_channels;
  double output_channels;
  double taps;

  double inputs() const { return groups * input_pixels * input_channels; }
  double outputs() const { return groups * output_pixels * output_channels; }
  double weights() const { return groups * input_channels * output_channels * taps; }
  double macs() const { return outputs() * input_channels * taps; }
};

Sizes SizesOf(const form::Convolution& form) {
  const double groups = std::max<double>(1, form.groups);
  return {.groups = groups,
          .input_pixels = form.window.batch * Volume(form.window.input),
          .output_pixels = form.window.batch * Volume(form.window.output),
          .input_channels = form.input_channels / groups,
          .output_channels = form.output_channels / groups,
          .taps = Volume(form.window.size)};
}

// The product that a pass amounts to, once the input is seen as a matrix of windows.
Matrices AsProduct(const Sizes& sizes, Pass pass, const DeviceProfile& device) {
  const auto& [groups, input_pixels, pixels, inputs, outputs, taps] = sizes;
  switch (pass) {
    case Pass::kForward:
      return {groups, pixels, outputs, inputs * taps};
    case Pass::kInputGradient: {
      // With a stride, most of the taps that reach an input pixel fall between output pixels.
      const double zeros = taps > 1 ? std::max(0.0, input_pixels - pixels) : 0;
      return {groups, pixels + device.convolution.stride_waste * zeros, inputs, outputs * taps};
    }
    case Pass::kFilterGradient:
      break;
  }
  return {groups, outputs, inputs * taps, pixels};
}

Busy ImplicitProduct(Sizes sizes, Pass pass, double efficiency, const Cores& cores,
                     const Launch& launch) {
  const auto& [kernel, device, runtime] = launch;
  if (sizes.groups > 1 && sizes.output_channels < kPackedGroupChannels) {
    const double packed =
        std::min(sizes.groups, std::floor(kPackedGroupChannels / sizes.output_channels));
    sizes.groups = CeilDiv(sizes.groups, packed);
    sizes.input_channels *= packed;
    sizes.output_channels *= packed;
  }
  if (sizes.groups > 1 && pass != Pass::kForward) efficiency *= runtime.grouped_gradient_efficiency;
  if (cores.tensor) {
    // Loads are 16 bytes of channels wide; first layers have kernels with loads of half that.
    const double lanes = (sizes.input_channels <= 4 ? 8 : 16) / cores.operand_bytes;
    sizes.input_channels = RoundUp(sizes.input_channels, lanes);
  }
  if (sizes.taps > 1) efficiency *= cores.tiles.convolution_efficiency;
  const KernelFamily family{
      .efficiency = efficiency,
      .least_area = cores.tiles.least_convolution_area * runtime.convolution_area_share,
      .splits = pass == Pass::kFilterGradient || runtime.splits_convolutions};
  return TiledTime(AsProduct(sizes, pass, device), family, cores, device);
}

// Each thread loops over its own window, on the ordinary cores.
Busy Direct(const Sizes& sizes, Pass pass, double efficiency, const Cores& cores,
            const Launch& launch) {
  const auto& [kernel, device, runtime] = launch;
  const ConvolutionModel& model = device.convolution;
  // With channels last, narrow types are worked on in pairs.
  const double lanes = cores.operand_bytes < 4 ? 2 : 1;
  const bool planar = !kernel.channels_last && sizes.input_channels == 1;
  const double ops =
      sizes.macs() / (planar ? model.planar_efficiency : lanes * model.direct_efficiency) +
      (sizes.inputs() + sizes.outputs()) *
          (planar ? model.planar_ops_per_element : model.direct_ops_per_element);
  // Each tap of a filter's gradient is a sum over the whole batch, which threads must share.
  const double sharing =
      planar ? runtime.planar_filter_gradient_cost : runtime.direct_filter_gradient_cost;
  return {ops * (pass == Pass::kFilterGradient ? sharing : 1) * device.vector_op_us /
          (efficiency * runtime.direct_convolution_speed)};
}

// Tensor cores multiply faster than the transforms can feed them.
bool SuitsWinograd(const form::Convolution& form, const Cores& cores, const DeviceProfile& device) {
  constexpr form::Extent kOnes{1, 1, 1};
  const form::Window& window = form.window;
  return !cores.tensor && cores.operand_bytes > 1 && device.convolution.winograd_efficiency > 0 &&
         form.groups == 1 && window.stride == kOnes && window.dilation == kOnes &&
         (window.size == form::Extent{1, 3, 3} || window.size == form::Extent{1, 5, 5});
}

// One product for each point of a transformed tile that yields `side` x `side` outputs.
Sizes Transformed(const form::Window& window, Sizes sizes, double side) {
  const double span = side + window.size[2] - 1;
  sizes.groups = span * span;
  sizes.output_pixels = 1.0 * window.batch * window.output[0] * CeilDiv(window.output[1], side) *
                        CeilDiv(window.output[2], side);
  sizes.input_pixels = sizes.output_pixels;
  sizes.taps = 1;
  return sizes;
}

// F(2x2, 3x3) in one kernel: a block keeps all 16 products for 8x16 pixels of one image and
// 32 channels on chip.
Busy FusedWinograd(const form::Window& window, const Sizes& direct, double efficiency,
                   const Cores& cores, const DeviceProfile& device) {
  constexpr double kBlockSide = 32;
  const Sizes sizes = Transformed(window, direct, 2);
  const double blocks = 1.0 * window.batch * window.output[0] * CeilDiv(window.output[1], 8) *
                        CeilDiv(window.output[2], 16) * CeilDiv(sizes.output_channels, kBlockSide);
  // The output transform costs about as much as eight more input channels.
  const double block_flops =
      2 * sizes.groups * kBlockSide * kBlockSide * (RoundUp(sizes.input_channels, 8) + 8);
  const double us = RoundUp(blocks, device.units) * block_flops * cores.flop_us /
                    (efficiency * device.convolution.winograd_efficiency);
  const double active_us = 2 * sizes.macs() * cores.flop_us;
  return {Throttled(us, active_us, cores, device) + device.kernel_floor_us +
          RoundTripUs(sizes.weights() * cores.operand_bytes, device)};
}

// F(4x4, 3x3) or F(4x4, 5x5): three transforms through memory, around plain products.
Busy StagedWinograd(const form::Convolution& form, const Sizes& direct, double efficiency,
                    const Cores& cores, const DeviceProfile& device) {
  const Sizes sizes = Transformed(form.window, direct, 4);
  const KernelFamily family{
      .efficiency = efficiency, .least_area = cores.tiles.least_batched_area, .splits = false};
  Busy busy = TiledTime(AsProduct(sizes, form.pass, device), family, cores, device);
  const double scratch = sizes.inputs() + sizes.outputs() + sizes.weights();
  busy.us += RoundTripUs(scratch * cores.operand_bytes, device) + 3 * device.kernel_floor_us;
  busy.us /= device.convolution.staged_winograd_efficiency;
  return busy;
}

// Tensor cores want channels last, so cuDNN transposes all three tensors around the call.
double LayoutConversionUs(const Sizes& sizes, const Cores& cores, const DeviceProfile& device) {
  const auto pass = [&](double elements) {
    return RoundTripUs(elements * cores.operand_bytes, device) *
               device.convolution.conversion_cost +
           device.kernel_floor_us;
  };
  return pass(sizes.inputs()) + pass(sizes.outputs()) + pass(sizes.weights());
}

}  // namespace

void Add(const form::Convolution& form, const Work& /*work*/, const Launch& launch,
         Demand& demand) {
  const auto& [kernel, device, runtime] = launch;
  const Sizes sizes = SizesOf(form);
  if (sizes.macs() == 0) return;
  const Cores cores = CoresOf(launch, device.power.convolution_share);
  const double efficiency =
      runtime.convolution_efficiency *
      (form.pass == Pass::kForward ? 1 : device.convolution.gradient_efficiency);

  Busy best = ImplicitProduct(sizes, form.pass, efficiency, cores, launch);
  if (cores.tensor && !kernel.channels_last) {
    // Without channels last, a pointwise convolution can still be a plain product for each image.
    const bool pointwise = sizes.taps == 1 && form.groups == 1;
    best.us += LayoutConversionUs(sizes, cores, device) *
               (pointwise ? device.convolution.planar_pointwise_share : 1);
  }
  if (form.groups > 1 || form.pass == Pass::kInputGradient) {
    const Busy direct = Direct(sizes, form.pass, efficiency, cores, launch);
    // Frameworks call a depthwise kernel without trying others.
    best = form.groups > 1 && sizes.input_channels == 1 ? direct : Faster(best, direct);
  }
  if (SuitsWinograd(form, cores, device)) {
    best = Faster(best, StagedWinograd(form, sizes, efficiency, cores, device));
    if (sizes.taps == 9 && form.pass != Pass::kFilterGradient) {
      const Busy fused = FusedWinograd(form.window, sizes, efficiency, cores, device);
      best = Faster(best, fused);
      // Heuristics favour this kernel even where a trial would not, up to a point.
      best.us += runtime.winograd_bias * (std::min(fused.us, 4 * best.us) - best.us);
    }
  }
  demand.Add(best);
  demand.setup_us += CallUs(cores.tiles.launch_us * runtime.library_setup_share, launch);
}

}  // namespace graphcost::timing::library
