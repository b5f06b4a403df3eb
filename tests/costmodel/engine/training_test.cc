// A training step: its kernels, its work and its memory.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "base/status.h"
#include "tests/support/queries.h"

namespace graphcost {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

constexpr std::string_view kTwoLayers = R"(
    input x: f32[batch, 64]
    parameter first: f32[64, 128]
    parameter second: f32[128, 32]
    a = matmul(x, first) r = relu(a) y = matmul(r, second))";
constexpr double kFirst = 64 * 128;
constexpr double kSecond = 128 * 32;

v1::Estimate Train(std::string_view text, const std::string& options = "",
                   const std::string& dtype = "") {
  return Estimate(
      text, {.dtype = dtype, .options = "mode: 'training' " + options, .dims = {{"batch", 256}}});
}

std::string Layers(int count) {
  std::string text = "input h0: f32[batch, 64]";
  for (int i = 0; i < count; ++i) {
    text += fmt::format(" parameter w{0}: f32[64, 64] a{0} = matmul(h{0}, w{0}) h{1} = gelu(a{0})",
                        i, i + 1);
  }
  return text;
}

double Launches(const v1::Estimate& estimate, std::string_view phase) {
  double launches = 0;
  for (const auto& kernel : estimate.kernels())
    launches += kernel.phase() == phase ? kernel.launches() : 0;
  return launches;
}

TEST(Training, EachProductHasAGradientForEachOperandThatNeedsOne) {
  const v1::Estimate estimate = Train(kTwoLayers);
  EXPECT_EQ(estimate.mode(), "training");
  EXPECT_EQ(estimate.total().backward_macs(), 256 * (kFirst + 2 * kSecond));
  EXPECT_EQ(estimate.total().macs(), 256 * (2 * kFirst + 3 * kSecond));
  EXPECT_EQ(estimate.total().parameters(), kFirst + kSecond);
}

TEST(Training, FrozenParametersGetNoGradientAndNoState) {
  const v1::Estimate estimate = Train(kTwoLayers, "frozen: 'first'");
  EXPECT_EQ(estimate.total().backward_macs(), 256 * kSecond);
  EXPECT_EQ(estimate.memory().optimizer_bytes(), 2 * 4 * kSecond);
  EXPECT_THAT([] { Train(kTwoLayers, "frozen: 'third'"); },
              ThrowsMessage<Error>(HasSubstr("'third'")));
  EXPECT_THAT([] { Train(kTwoLayers, "frozen: ''"); },
              ThrowsMessage<Error>(HasSubstr("nothing to train")));
}

TEST(Training, StateDependsOnTheOptimizerAndNotOnItsForm) {
  constexpr double kBytes = 4 * (kFirst + kSecond);
  for (const std::string form : {"foreach", "fused", "per-tensor"}) {
    const auto state = [&](const std::string& optimizer) {
      return Train(kTwoLayers, fmt::format("optimizer: '{}' optimizer_form: '{}'", optimizer, form))
          .memory()
          .optimizer_bytes();
    };
    EXPECT_EQ(state("none"), 0);
    EXPECT_EQ(state("SGD"), kBytes);
    EXPECT_EQ(state("adam"), 2 * kBytes);
  }
  EXPECT_EQ(Launches(Train(kTwoLayers, "optimizer_form: 'fused'"), "update"), 1);
  EXPECT_EQ(Launches(Train(kTwoLayers, "optimizer_form: 'per-tensor'"), "update"),
            2 * Launches(Train(kTwoLayers), "update"));
}

TEST(Training, MasterWeightsAndTheirStateAreF32) {
  EXPECT_EQ(Train(kTwoLayers, "", "bf16").memory().optimizer_bytes(), 4 * (kFirst + kSecond));
  EXPECT_EQ(Train(kTwoLayers, "master_weights: true", "bf16").memory().optimizer_bytes(),
            12 * (kFirst + kSecond));
}

TEST(Training, AccumulationRepeatsAllButTheOptimizer) {
  const v1::Estimate once = Train(kTwoLayers);
  const v1::Estimate four = Train(kTwoLayers, "accumulate: 4");
  EXPECT_EQ(four.total().macs(), 4 * once.total().macs());
  EXPECT_EQ(four.total().batch(), 1024);
  EXPECT_EQ(Launches(four, "update"), Launches(once, "update"));
  EXPECT_EQ(four.memory().saved_activation_bytes(), once.memory().saved_activation_bytes());
}

TEST(Training, CheckpointingTradesWorkForMemory) {
  const v1::Estimate plain = Train(Layers(36));
  const v1::Estimate checkpointed = Train(Layers(36), "checkpoint: true");
  EXPECT_LT(checkpointed.memory().saved_activation_bytes(),
            plain.memory().saved_activation_bytes() / 3);
  EXPECT_GT(checkpointed.total().macs(), 1.2 * plain.total().macs());
  EXPECT_LT(checkpointed.total().macs(), 1.34 * plain.total().macs());
}

TEST(Training, BatchNormUsesTheBatchsStatistics) {
  constexpr std::string_view kBlock = R"(
      input x: f32[batch, 8, 16, 16] parameter f: f32[8, 8, 3, 3]
      parameter s: f32[8] parameter b: f32[8] state m: f32[8] state v: f32[8]
      c = conv(x, f) y = batch_norm(c, s, b, m, v))";
  EXPECT_EQ(Kinds(Train(kBlock, "optimizer: 'none' loss: 'none'")),
            "conv batch_norm_training batch_norm_gradient conv_filter_gradient");
}

TEST(Training, DropoutThatDropsNothingIsFreeEvenIfItNamesItsMask) {
  const auto kinds = [](const std::string& ratio) {
    return Kinds(Train(
        "input x: f32[batch, 8] parameter w: f32[8, 8] a = matmul(x, w) y, mask = dropout(a, " +
            ratio + ", 1) output y",
        "optimizer: 'none' loss: 'none'"));
  };
  EXPECT_EQ(kinds("0.0"), "matmul matmul");
  EXPECT_EQ(kinds("0.1"), "matmul dropout dropout_gradient matmul");
}

TEST(Training, BackwardModeTimesThatPassAlone) {
  const v1::Estimate backward =
      Estimate(kTwoLayers, {.options = "mode: 'backward'", .dims = {{"batch", 256}}});
  EXPECT_EQ(backward.total().launches(), Launches(Train(kTwoLayers), "backward"));
  EXPECT_EQ(backward.memory().optimizer_bytes(), 0);
}

TEST(Training, AGraphThatHoldsItsGradientsIsNotDifferentiatedAgain) {
  const Query query{
      .stages = "remove-dead-nodes", .options = "mode: 'training'", .dims = {{"batch", 256}}};
  const Model saved = Model::FromProto(Optimize(kTwoLayers, query).graph()).value();
  EXPECT_EQ(Kinds(Estimate(saved, {.options = "mode: 'training'"})), Kinds(Train(kTwoLayers)));
}

TEST(Training, RefusesWhatCannotBeMeant) {
  const auto refusal = [](const Query& query) {
    return std::string(Guarded([&] { Estimate(kTwoLayers, query); }).message());
  };
  EXPECT_THAT(refusal({.runtime = "tensorrt", .options = "mode: 'training'"}),
              HasSubstr("only runs inference"));
  EXPECT_THAT(refusal({.options = "optimizer: 'sgd'"}), HasSubstr("--mode training"));
  EXPECT_THAT(refusal({.options = "mode: 'training' optimizer: 'lion'"}),
              HasSubstr("adam, sgd, none"));
  EXPECT_THAT(refusal({.options = "mode: 'training' accumulate: 0"}), HasSubstr("at least 1"));
}

TEST(Memory, ItsKindsAddUpToThePeakWhateverTheOptions) {
  std::mt19937 random(7);
  const auto either = [&](const char* text) { return std::string(random() % 2 == 0 ? text : ""); };
  for (int trial = 0; trial < 50; ++trial) {
    std::string options = either("checkpoint: true ");
    for (const char* option : {"accumulate: 3 ", "autocast: true ", "master_weights: true ",
                               "optimizer: 'sgd' ", "optimizer_form: 'fused' "})
      options += either(option);
    const v1::Estimate estimate = Train(Layers(1 + trial % 9), options, "bf16");
    const v1::Memory& memory = estimate.memory();
    const double moving = estimate.total().peak_memory_bytes() - memory.weight_bytes() -
                          memory.optimizer_bytes() - memory.reserved_bytes();
    EXPECT_EQ(moving,
              memory.activation_bytes() + memory.gradient_bytes() + memory.workspace_bytes())
        << options;
    for (const auto& kernel : estimate.kernels())
      EXPECT_LE(kernel.memory_bytes(), moving) << options;
    EXPECT_THAT(estimate.warnings(), Not(testing::Contains(HasSubstr("gradient rule"))));
  }
}

TEST(Memory, TheLargestBatchFitsAndTheNextDoesNot) {
  const Model model = ModelOf(
      "input x: f32[batch, 4096, 512] parameter w: f32[512, 512] a = matmul(x, w) y = gelu(a)");
  Query query{.device = "t4", .options = "mode: 'training'"};
  v1::EstimateGraphRequest request;
  *request.mutable_target() = TargetOf(query);
  request.set_find_largest_batch(true);
  v1::Estimate reply;
  ThrowIfFailed(TestEngine().EstimateGraph(model, request, reply));
  query.dims["batch"] = static_cast<int64_t>(reply.largest_batch());
  EXPECT_TRUE(Estimate(model, query).fits());
  ++query.dims["batch"];
  EXPECT_FALSE(Estimate(model, query).fits());
  EXPECT_GT(Estimate(model, query).total().time_us(), 0);

  EXPECT_THAT(std::string(TestEngine()
                              .EstimateGraph(ModelOf("input x: f32[4] y = relu(x)"), request, reply)
                              .message()),
              HasSubstr("no open dimension named batch"));
}

}  // namespace
}  // namespace graphcost
