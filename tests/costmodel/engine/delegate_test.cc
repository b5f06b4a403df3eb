// What LiteRT does around its delegate's kernels: conversion, partitions and tuning.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/support/queries.h"

namespace graphcost {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

v1::Estimate OnPhone(const std::string& nodes) {
  return Estimate("input x: f32[1, 32, 32, 64] parameter w: f32[64, 1, 1, 64] " + nodes,
                  {.device = "adreno-640"});
}

std::string Conv(const std::string& result, const std::string& operand) {
  return fmt::format(" {} = conv({}, w, layout=nhwc, filter_layout=ohwi) ", result, operand);
}

// The nodes of the kernels that run on the CPU.
std::string OnCpu(v1::Estimate estimate) {
  auto& kernels = *estimate.mutable_kernels();
  kernels.erase(
      std::ranges::remove_if(kernels, [](const auto& k) { return k.bound() != "cpu"; }).begin(),
      kernels.end());
  return Groups(estimate);
}

Model AsIfFrom(const std::string& format, std::string_view text) {
  v1::Graph graph = ModelOf(text).ToProto();
  graph.set_source_format(format);
  return *Model::FromProto(graph);
}

TEST(Partition, LeavesASupportedGraphWhole) {
  const v1::Estimate estimate = OnPhone(Conv("a", "x") + "y = relu(a)");
  EXPECT_EQ(Kinds(estimate), "conv+relu");
  EXPECT_THAT(estimate.warnings(), IsEmpty());
}

TEST(Partition, GivesTheDelegateOnlyTheLargestPart) {
  const std::string longer = Conv("c", "e") + "r = relu(c)" + Conv("y", "r");
  const v1::Estimate split = OnPhone(Conv("a", "x") + "e = erf(a)" + longer);
  EXPECT_EQ(Kinds(split), "conv erf transfer conv+relu conv");
  EXPECT_EQ(OnCpu(split), "a e");
  EXPECT_THAT(split.warnings(),
              ElementsAre(AllOf(HasSubstr("refuses 'e' (the delegate has no kernel for erf)"),
                                HasSubstr("2 of 5 nodes run on the CPU"))));
  EXPECT_FALSE(split.inaccurate());
  EXPECT_GT(split.total().time_us(),
            OnPhone(Conv("a", "x") + "e = tanh(a)" + longer).total().time_us());
  EXPECT_EQ(OnCpu(OnPhone(Conv("a", "x") + "r = relu(a) e = erf(r)" + Conv("y", "e"))), "e y");
}

TEST(Partition, KeepsWhatDoesNotDependOnARefusalTogether) {
  const v1::Estimate estimate = OnPhone(Conv("a", "x") + "e = erf(a) f = tan(a) r = relu(a)" +
                                        Conv("y", "r") + "output e, f, y");
  EXPECT_EQ(OnCpu(estimate), "e f");
  EXPECT_EQ(Kinds(estimate), "conv transfer erf tan relu conv");
}

TEST(Partition, PricesTheCpuByItsConstants) {
  const auto cpu_us = [](const char* factor) {
    return Estimate("input x: f32[1, 64, 64, 64] y = erf(x)",
                    {.device = "adreno-640",
                     .set = {{"cpu.gflops", factor},
                             {"cpu.bandwidth_gb_s", factor},
                             {"cpu.op_us", "0"}}})
        .kernels(0)
        .time_us();
  };
  EXPECT_DOUBLE_EQ(cpu_us("1x"), 2 * cpu_us("2x"));
}

TEST(PartitionProperty, TheGpuIsEnteredOnceAndEveryRefusalIsOnTheCpu) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::string text = "n0 = relu(x) ";
    for (int i = 1; i < 12; ++i) {
      text += random() % 4 == 0 ? fmt::format("n{} = erf(n{}) ", i, i - 1)
                                : fmt::format("n{} = sub(n{}, n{}) ", i, i - 1, random() % i);
    }
    const v1::Estimate estimate = OnPhone(text);
    std::string places;
    for (const v1::KernelEstimate& kernel : estimate.kernels()) {
      const char place = kernel.bound() == "cpu" ? 'c' : 'g';
      EXPECT_TRUE(place == 'c' || kernel.kind().find("erf") == std::string::npos) << text;
      if (kernel.kind() != "transfer" && !places.ends_with(place)) places += place;
    }
    EXPECT_EQ(std::ranges::count(places, 'g'), 1) << text;
  }
}

TEST(Conversion, LegalisesWhatOnlyATfliteFileIsRefusedFor) {
  constexpr std::string_view kText =
      "input ids: i64[1, 8] parameter table: f32[100, 24] "
      "rows = gather(table, ids) y = reshape(rows, [1, 8, 3, 2, 4])";
  const Query phone{.device = "adreno-740"};
  EXPECT_EQ(OnCpu(Estimate(AsIfFrom("tflite", kText), phone)), "rows y");
  EXPECT_THAT(Estimate(AsIfFrom("onnx", kText), phone).warnings(), IsEmpty());
}

TEST(Conversion, PricesChannelsFirstAsChannelsLast) {
  for (const char* device : {"adreno-640", "a12"}) {
    const auto kernel_us = [&](const char* text) {
      return Estimate(text, {.device = device}).total().kernel_time_us();
    };
    EXPECT_DOUBLE_EQ(kernel_us(R"(input x: f32[1, 24, 28, 28] parameter w: f32[96, 24, 1, 1]
                                  c = conv(x, w) y = reduce_mean(c, [2, 3]))"),
                     kernel_us(R"(input x: f32[1, 28, 28, 24] parameter w: f32[96, 1, 1, 24]
                                  c = conv(x, w, layout=nhwc, filter_layout=ohwi)
                                  y = reduce_mean(c, [1, 2]))"));
  }
  EXPECT_EQ(Kinds(Estimate(R"(input x: f32[1, 24, 28, 28] parameter w: f32[96, 24, 1, 1]
                              c = conv(x, w) t = transpose(c, [0, 2, 3, 1]) n = layer_norm(t)
                              y = transpose(n, [0, 3, 1, 2]))",
                           {.device = "adreno-640"})),
            "conv layer_norm");
}

TEST(Tuning, RescuesAnAwkwardNumberOfChannels) {
  const auto kernel_us = [](int channels, const char* options) {
    return Estimate(fmt::format("input x: f32[1, 7, 7, 360] parameter w: f32[{}, 1, 1, 360] {}",
                                channels, Conv("y", "x")),
                    {.device = "adreno-640", .options = options})
        .total()
        .kernel_time_us();
  };
  // 179 pairs of slices, which no work group's depth divides.
  EXPECT_GT(kernel_us(1432, ""), 3 * kernel_us(1440, ""));
  EXPECT_LT(kernel_us(1432, "sustained_speed: true"), 1.1 * kernel_us(1440, ""));
}

}  // namespace
}  // namespace graphcost
