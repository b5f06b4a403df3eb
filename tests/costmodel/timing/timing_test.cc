#include "costmodel/timing/timing.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "devices/catalog.h"

namespace graphcost {
namespace {

const Catalog& Devices() {
  static const Catalog catalog;
  return catalog;
}

KernelTime Time(const Kernel& kernel, std::string_view device, std::string_view runtime = "") {
  const auto profile = Devices().Find(device);
  return TimeKernel(kernel, *profile, *Devices().Runtime(runtime, *profile));
}

double Us(const Kernel& kernel, std::string_view device, std::string_view runtime = "") {
  return Time(kernel, device, runtime).time_us;
}

Kernel Half(const Work& work, double read, double written) {
  return {.components = {work},
          .arithmetic = Arithmetic::kF16,
          .storage = DType::kF16,
          .read_bytes = 2 * read,
          .written_bytes = 2 * written,
          .channels_last = true};
}

Kernel Product(int64_t m, int64_t n, int64_t k) {
  return Half({form::Product{.m = m, .n = n, .k = k, .transpose_b = true}, 1.0 * m * n * k},
              (1.0 * m + n) * k, 1.0 * m * n);
}

Kernel Convolution(int64_t batch, int64_t side, int64_t c, int64_t k, int64_t filter,
                   int64_t groups = 1) {
  const form::Window window{batch, {1, side, side}, {1, side, side}, {1, filter, filter}};
  const double pixels = 1.0 * batch * side * side;
  const double weights = 1.0 * c / groups * k * filter * filter;
  return Half({form::Convolution{window, c, k, groups}, pixels * weights}, pixels * c + weights,
              pixels * k);
}

Kernel Attention(int64_t batch, int64_t queries, int64_t keys, bool causal) {
  const form::Attention form{batch, 32, 32, queries, keys, 128, 128, causal};
  const double row = 1.0 * batch * 32 * 128;
  return Half({form, 2 * row * queries * keys}, row * (queries + 2.0 * keys), row * queries);
}

Kernel Relu(int64_t elements) {
  return Half({.form = form::Elementwise{elements}, .vector_ops = 1.0 * elements}, elements,
              elements);
}

Kernel In(Arithmetic arithmetic, Kernel kernel) {
  kernel.arithmetic = arithmetic;
  return kernel;
}

double ShareOfPeak(const Kernel& kernel, std::string_view device) {
  const double peak = PeakFlops(*Devices().Find(device), kernel.arithmetic);
  return kernel.components[0].flops() * 1e6 / Us(kernel, device) / peak;
}

TEST(Timing, FallsBackToATypeThatTheDeviceHas) {
  const auto effective = [](const char* device, Arithmetic requested) {
    return NameOf(EffectiveArithmetic(*Devices().Find(device), requested));
  };
  EXPECT_EQ(effective("t4", Arithmetic::kBF16), "f32");
  EXPECT_EQ(effective("v100 sxm2", Arithmetic::kTF32), "f32");
  EXPECT_EQ(effective("a100-sxm-80gb", Arithmetic::kF8), "f16");
  EXPECT_EQ(effective("titan-xp", Arithmetic::kF8), "f32");
  EXPECT_EQ(effective("adreno-640", Arithmetic::kI8), "f16");
  EXPECT_EQ(effective("h200", Arithmetic::kF8), "f8");
}

TEST(Timing, PowerBoundsLargeProducts) {
  const Kernel large = Product(8192, 8192, 8192);
  EXPECT_NEAR(ShareOfPeak(large, "t4"), 0.5, 0.12);
  EXPECT_NEAR(ShareOfPeak(large, "h100 sxm"), 0.72, 0.08);
  DeviceProfile unlimited = *Devices().Find("t4");
  unlimited.power_limit_w = 300;
  Derive(unlimited);
  EXPECT_LT(TimeKernel(large, unlimited, *Devices().Runtime("", unlimited)).time_us,
            0.85 * Us(large, "t4"));
}

TEST(Timing, AShortKernelRunAloneIsHardlyThrottled) {
  const auto speedup = [](Kernel kernel) {
    const double in_a_run = Time(kernel, "l4").compute_us;
    kernel.alone = true;
    return in_a_run / Time(kernel, "l4").compute_us;
  };
  EXPECT_GT(speedup(Product(1024, 1024, 1024)), 1.2);
  EXPECT_NEAR(speedup(Product(16384, 16384, 16384)), 1, 0.01);
}

TEST(Timing, LibraryCallsCostTheHostMore) {
  const RuntimeProfile runtime{.host_launch_us = 5, .host_product_us = 2, .host_convolution_us = 9};
  EXPECT_EQ(HostLaunchUs(Relu(8), runtime), 5);
  EXPECT_EQ(HostLaunchUs(Product(8, 8, 8), runtime), 7);
  EXPECT_EQ(HostLaunchUs(Convolution(1, 8, 8, 8, 3), runtime), 14);
}

TEST(Timing, NamesTheLimit) {
  EXPECT_EQ(Time(Product(4096, 4096, 4096), "a30").bound, Bound::kCompute);
  EXPECT_EQ(Time(Product(1, 16384, 16384), "a30").bound, Bound::kMemory);
  EXPECT_EQ(Time(Attention(64, 1, 4096, false), "a30").bound, Bound::kMemory);
  EXPECT_EQ(Time(Relu(64), "a30").bound, Bound::kLatency);
  EXPECT_EQ(Time(Half({form::AllReduce{8}}, 1e8, 1e8), "h200").bound, Bound::kLink);
  EXPECT_EQ(Time(Convolution(1, 56, 256, 256, 1), "a12").bound, Bound::kCache);
}

TEST(Timing, OneRowPastATileCostsMoreThanItsShare) {
  EXPECT_GT(Us(Product(257, 13824, 8192), "a100-sxm-80gb"),
            1.1 * Us(Product(256, 13824, 8192), "a100-sxm-80gb"));
}

TEST(Timing, ALongThinProductIsSplitAmongUnits) {
  EXPECT_LT(Us(Product(64, 64, 1 << 20), "h200"), 8 * Us(Product(64, 1 << 20, 64), "h200"));
}

TEST(Timing, UnalignedRowsSlowTensorCores) {
  EXPECT_GT(Us(Product(4096, 4096, 4095), "a30"), 1.5 * Us(Product(4096, 4096, 4096), "a30"));
}

TEST(Timing, FreshOperandsComeFromL2WhileTheyFit) {
  const auto speedup = [](int64_t elements) {
    Kernel fresh = Relu(elements);
    fresh.fresh_bytes = fresh.read_bytes;
    return Time(Relu(elements), "l40s").memory_us / Time(fresh, "l40s").memory_us;
  };
  EXPECT_GT(speedup(1 << 21), 1.3);
  EXPECT_NEAR(speedup(1 << 30), 1, 0.02);
}

TEST(Timing, ACausalMaskSkipsAboutHalfOfTheScores) {
  EXPECT_NEAR(
      Us(Attention(4, 8192, 8192, true), "h200") / Us(Attention(4, 8192, 8192, false), "h200"),
      0.52, 0.05);
}

TEST(Timing, WinogradBeatsTheTextbookCount) {
  EXPECT_GT(ShareOfPeak(In(Arithmetic::kF32, Convolution(64, 56, 512, 512, 3)), "a30"), 1);
}

TEST(Timing, TensorCoresPayForChannelsFirst) {
  Kernel first = Convolution(64, 56, 64, 64, 3);
  first.channels_last = false;
  EXPECT_GT(Us(first, "a30"), 1.2 * Us(Convolution(64, 56, 64, 64, 3), "a30"));
}

TEST(Timing, AFusionSumsComputeAndMovesItsOwnBytes) {
  const Kernel product = Product(2048, 2048, 2048);
  const Kernel relu = Relu(int64_t{2048} * 2048);
  Kernel fused = product;
  fused.components.push_back(relu.components[0]);
  EXPECT_DOUBLE_EQ(Time(fused, "t4").compute_us,
                   Time(product, "t4").compute_us + Time(relu, "t4").compute_us);
  EXPECT_DOUBLE_EQ(Time(fused, "t4").memory_us, Time(product, "t4").memory_us);
}

TEST(Timing, TheDelegateComputesWholeSlices) {
  for (const char* device : {"adreno-640", "a12"}) {
    const auto compute_us = [&](int channels) {
      return Time(Convolution(1, 56, channels, 64, 3), device).compute_us;
    };
    EXPECT_EQ(compute_us(5), compute_us(8));
    EXPECT_GT(compute_us(5), 1.5 * compute_us(4));
  }
}

TEST(Timing, FewWeightsComeFromAnAdrenosConstantMemory) {
  const auto compute_us = [](int channels) {
    return Time(Convolution(1, 56, channels, 32, 1), "adreno-640").compute_us;
  };
  EXPECT_GT(compute_us(60), 1.3 * compute_us(56));
}

TEST(Timing, SmallImagesLeaveAMobileGpuIdle) {
  EXPECT_LT(ShareOfPeak(Convolution(1, 7, 1024, 32, 1), "adreno-640"),
            0.4 * ShareOfPeak(Convolution(1, 56, 1024, 32, 1), "adreno-640"));
}

TEST(Timing, AnAdrenoRunsItsWorkGroupsInRounds) {
  // 1024 channels of a 7x7 image fill the registers of both units, so a few more start a round.
  const auto us = [](int channels) {
    return Us(Convolution(1, 7, 512, channels, 1), "adreno-640");
  };
  EXPECT_GT(us(1104), 1.4 * us(1024));
  EXPECT_LT(us(1024), 1.4 * us(768));
}

TEST(Timing, AThinChainKeepsItsIntermediatesInRegisters) {
  const Kernel depthwise = Convolution(1, 112, 16, 16, 3, 16);
  const Kernel pointwise = Convolution(1, 112, 16, 16, 1);
  Kernel chain = depthwise;
  chain.components.push_back(pointwise.components[0]);
  for (const char* device : {"adreno-640", "a12"}) {
    EXPECT_LT(Us(chain, device), Us(depthwise, device) + Us(pointwise, device));
    EXPECT_GT(Us(chain, device), Us(pointwise, device) / 2);
  }
}

TEST(Timing, AKernelInARunIsSlowerThanInTheDelegatesProfile) {
  Kernel kernel = Convolution(1, 14, 256, 256, 1);
  kernel.weight_bytes = 2 * 256 * 256;
  const double in_run_us = Us(kernel, "a12");
  kernel.alone = true;
  EXPECT_GT(in_run_us, Us(kernel, "a12"));
}

TEST(Timing, MetalSplitsALongProductOnlySoFar) {
  EXPECT_GT(ShareOfPeak(Product(4096, 4096, 4096), "m2 ultra"), 0.6);
  EXPECT_EQ(Time(Product(64, 32, 1000000), "m2 ultra").bound, Bound::kLatency);
  EXPECT_EQ(Time(Product(1, 8192, 8192), "m2 ultra").bound, Bound::kMemory);
}

TEST(Timing, MlxWritesOutTheWindowsOfRaggedChannels) {
  const auto us = [](int channels, const char* runtime) {
    return Us(Convolution(8, 128, channels, 16, 3), "m2 max", runtime);
  };
  EXPECT_GT(us(12, "mlx"), 2 * us(16, "mlx"));
  EXPECT_LT(us(12, "pytorch-mps"), us(16, "pytorch-mps"));
}

// A kernel of any form, with sizes from `size` and flags from `random`.
Kernel AnyKernel(std::mt19937& random, const std::function<int64_t()>& size) {
  const auto flip = [&] { return random() % 2 == 0; };
  const int64_t a = size(), b = size(), c = size(), d = size();
  const double abc = 1.0 * a * b * c;
  Kernel kernel;
  switch (random() % 9) {
    case 0:
      kernel = Half({form::Elementwise{a, flip()}, 0, 9.0 * a, 1.0 * a}, a, a);
      break;
    case 1:
      kernel = Half({form::Movement{a, b}}, a, a);
      break;
    case 2:
      kernel = Product(a, b, c);
      break;
    case 3:
      kernel = Convolution(a, d, b, flip() ? b : c, 1 + 2 * (random() % 3));
      if (b > 0 && flip()) kernel = Convolution(a, d, b, b, 3, b);
      std::get<form::Convolution>(kernel.components[0].form).pass =
          static_cast<form::Convolution::Pass>(random() % 3);
      break;
    case 4:
      kernel = Half({form::Pooling{{a, {1, b, 2}, {1, b, 1}, {1, 1, 2}}, c}, 0, abc}, 2 * abc, abc);
      break;
    case 5:
      kernel = Attention(a, b, c, flip());
      break;
    case 6: {
      const auto kind = static_cast<form::Reduction::Kind>(random() % 5);
      kernel = Half({form::Reduction{kind, a, b, flip() ? 1 : c}, 0, 1.0 * a * b}, 1.0 * a * b, a);
      break;
    }
    case 7:
      kernel =
          Half({form::Recurrence{a, 1, b, c, d, 4}, 4.0 * a * b * d * (1.0 * c + d)}, abc, abc);
      break;
    default:
      kernel = Half({form::AllReduce{a}}, b, b);
  }
  kernel.arithmetic = static_cast<Arithmetic>(random() % 7);
  kernel.fresh_bytes = flip() ? kernel.read_bytes : 0;
  kernel.channels_last = flip();
  kernel.strided = flip();
  kernel.alone = flip();
  return kernel;
}

// Calls `check` with random kernels on every device, under its default runtime.
template <typename Check>
void ForEveryDevice(const std::function<int64_t(std::mt19937&)>& size, const Check& check) {
  std::mt19937 random(1);
  for (const std::string& id : Devices().DeviceIds()) {
    const auto device = Devices().Find(id);
    const auto runtime = Devices().Runtime("", *device);
    for (int i = 0; i < 400 && !::testing::Test::HasFailure(); ++i) {
      const Kernel kernel = AnyKernel(random, [&] { return size(random); });
      SCOPED_TRACE(id + ", form " + std::to_string(kernel.components[0].form.index()));
      check(kernel, *device, *runtime);
    }
  }
}

int64_t UsualSize(std::mt19937& random) {
  return std::llround(std::exp2(std::uniform_real_distribution(0.0, 13.0)(random)));
}

// The fewest multiplications that any algorithm of the model gets by with.
double LeastMacs(const Work& work) {
  if (const auto* attention = std::get_if<form::Attention>(&work.form)) {
    return attention->causal ? work.macs / 2 : work.macs;
  }
  if (const auto* convolution = std::get_if<form::Convolution>(&work.form)) {
    const double filter = convolution->window.size[2];
    return work.macs * std::pow((3 + filter) / (4 * filter), 2);
  }
  return work.macs;
}

TEST(TimingProperty, NothingBeatsThePhysicalLimits) {
  ForEveryDevice(UsualSize, [](const Kernel& kernel, const auto& device, const auto& runtime) {
    const double seconds = TimeKernel(kernel, device, runtime).time_us / 1e6;
    // A depthwise convolution may run on the ordinary cores, whatever its type.
    const double peak = std::max(PeakFlops(device, kernel.arithmetic), device.peak_flops.f32);
    EXPECT_GE(seconds, 2 * LeastMacs(kernel.components[0]) / peak);
    EXPECT_GE(seconds, (kernel.read_bytes + kernel.written_bytes - device.l2_bytes) /
                           device.dram_bytes_per_s);
  });
}

TEST(TimingProperty, BetterHardwareIsNeverSlower) {
  ForEveryDevice(UsualSize, [](const Kernel& kernel, const auto& device, const auto& runtime) {
    const double before = TimeKernel(kernel, device, runtime).time_us;
    for (const auto figure : {&DeviceProfile::memory_bandwidth_gb_s, &DeviceProfile::clock_mhz,
                              &DeviceProfile::power_limit_w, &DeviceProfile::l2_mib}) {
      DeviceProfile better = device;
      better.*figure *= 1.3;
      Derive(better);
      EXPECT_LE(TimeKernel(kernel, better, runtime).time_us, before * (1 + 1e-12));
    }
  });
}

TEST(TimingProperty, EmptyAndHugeWorkTakeAFiniteTime) {
  const auto extreme = [](std::mt19937& random) {
    constexpr int64_t kSizes[] = {0, 1, 3, int64_t{1} << 31, INT64_MAX};
    return kSizes[random() % 5];
  };
  ForEveryDevice(extreme, [](const Kernel& kernel, const auto& device, const auto& runtime) {
    const KernelTime time = TimeKernel(kernel, device, runtime);
    EXPECT_TRUE(std::isfinite(time.time_us + time.compute_us + time.memory_us));
    EXPECT_GT(time.time_us, 0);
  });
  EXPECT_GT(Us({}, "t4"), 0);
}

}  // namespace
}  // namespace graphcost
