// The boundaries of the mechanisms that come from TensorFlow: fused-op costs, cast reordering,
// Winograd and thin pointwise fusion. tensorrt_test.cc has TF-TRT's.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/queries.h"

namespace graphcost {
namespace {

using ::testing::HasSubstr;

// 10 Gop/s and 10 GB/s.
Query Classic(const std::string& options = "") {
  return {.runtime = "roofline",
          .options = options,
          .set = {{"units", "1"},
                  {"clock_mhz", "1000"},
                  {"flops_per_unit_clock.f32", "10"},
                  {"memory_bandwidth_gb_s", "10"}}};
}

double ComputeNs(const std::string& graph) {
  return Estimate(graph, Classic("overlap: true")).total().time_us() * 1e3;
}
double TotalNs(const std::string& graph) {
  return Estimate(graph, Classic()).total().time_us() * 1e3;
}

std::string Convolving(const std::string& batch, const std::string& nodes) {
  return fmt::format(R"(
      input x: f32[{0}, 19, 19, 48]
      input side: f32[{0}, 19, 19, 256]
      parameter w: f32[5, 5, 48, 256]
      parameter b: f32[256]
      constant conv_scale: f32[]
      constant side_scale: f32[]
      {1})",
                     batch, nodes);
}

constexpr char kConv[] = "c = conv(x, w, layout=nhwc, filter_layout=hwio, auto_pad=same_upper)";

TEST(FusedOps, AConvolutionTakesItsOperationsOverThePeakRate) {
  EXPECT_NEAR(ComputeNs(Convolving("16", kConv)), 354'877'440, 1);
}

TEST(FusedOps, ComputeIsTheSumOfTheComponents) {
  const std::string fused =
      fmt::format("y = fusion() {{ {} s = mul(c, conv_scale) t = add(s, b) y = relu(t) }}", kConv);
  EXPECT_NEAR(ComputeNs(Convolving("16", fused)), 355'321'037, 1);
}

TEST(FusedOps, BytesAreThoseOfItsOwnOperandsAndResult) {
  const std::string graph = Convolving("16", fmt::format(R"(
      y = fusion() {{
        {}
        s = mul(c, conv_scale)
        z = mul(side, side_scale)
        u = add(s, z)
        t = add(u, b)
        y = relu(t)
      }})",
                                                         kConv));
  EXPECT_NEAR(ComputeNs(graph), 355'616'768, 1);
  EXPECT_NEAR(TotalNs(graph) - ComputeNs(graph), 1'416'808, 1);
  const v1::KernelEstimate kernel = Estimate(graph, Classic()).kernels(0);
  ASSERT_EQ(kernel.components_size(), 6);
  EXPECT_EQ(kernel.components(0).flops(), 3'548'774'400);
  EXPECT_EQ(kernel.components(5).flops(), 1'478'656);
}

TEST(FusedOps, AnUnknownBatchIsOneAndInaccurate) {
  const v1::Estimate estimate = Estimate(Convolving("?", kConv), Classic());
  EXPECT_EQ(estimate.total().flops(), 221'798'400);
  EXPECT_TRUE(estimate.inaccurate());
}

TEST(FusedOps, AnInaccurateComponentMakesTheWholeInaccurate) {
  EXPECT_TRUE(
      Estimate("input x: f32[8] y = fusion() { r = relu(x) y = unknown(r, type=Odd) }", Classic())
          .inaccurate());
}

v1::Optimization Winograd(const std::string& device, int channels_in, int channels_out, int height,
                          int width, int stride = 1, Query query = {}) {
  query.device = device;
  query.stages = "winograd";
  return Optimize(fmt::format(R"(
      input x: f32[1, {0}, {1}, {2}]
      parameter w: f32[{3}, 3, 3, {2}]
      parameter b: f32[{3}]
      y = conv(x, w, b, layout=nhwc, filter_layout=ohwi, auto_pad=same_upper, strides=[{4}, {4}]))",
                              height * stride, width * stride, channels_in, channels_out, stride),
                  query);
}

constexpr char kThreeKernels[] = "winograd_input winograd_product winograd_output";

TEST(Winograd, AppleNeedsSixteenSlicesAndThirtyTwoTiles) {
  EXPECT_EQ(Kinds(Winograd("apple-a12-4c", 61, 61, 16, 32).after()), kThreeKernels);
  EXPECT_EQ(Declined(Winograd("apple-a12-4c", 60, 61, 16, 32)),
            "it has 15 input slices, and this GPU needs 16");
  EXPECT_EQ(Declined(Winograd("apple-a12-4c", 61, 60, 16, 32)),
            "it has 15 output slices, and this GPU needs 16");
  EXPECT_EQ(Declined(Winograd("apple-a12-4c", 61, 61, 20, 24)),
            "it has 30 tiles, and this GPU needs 32");
  EXPECT_EQ(Declined(Winograd("apple-a12-4c", 61, 61, 16, 32, 2)),
            "its stride or dilation is not 1");
}

TEST(Winograd, SixthGenerationAdrenosNeedMoreTilesThanOthers) {
  EXPECT_EQ(Kinds(Winograd("adreno-740", 128, 128, 32, 32).after()), kThreeKernels);
  EXPECT_EQ(Kinds(Winograd("adreno-640", 128, 128, 32, 32).after()), "conv");
  EXPECT_EQ(Kinds(Winograd("adreno-640", 128, 128, 45, 45).after()), kThreeKernels);
  EXPECT_EQ(Declined(Winograd("adreno-640", 128, 128, 44, 44)),
            "it has 121 tiles, and this GPU needs 128");
}

TEST(Winograd, AProfileCanHoldTheFoundingThresholds) {
  const Query founding{.set = {{"winograd.min_input_slices", "16"},
                               {"winograd.min_output_slices", "16"},
                               {"winograd.min_tiles", "32"}}};
  EXPECT_EQ(Kinds(Winograd("adreno-640", 61, 61, 16, 32, 1, founding).after()), kThreeKernels);
  EXPECT_EQ(Kinds(Winograd("adreno-640", 61, 61, 20, 24, 1, founding).after()), "conv");
}

TEST(Winograd, EachKernelIsPricedWithItsPartialTiles) {
  const v1::Estimate after = Winograd("adreno-640", 128, 256, 45, 45).after();
  const double tiles = 144;
  EXPECT_EQ(after.kernels(0).flops(), 864 * tiles * 128);
  EXPECT_EQ(after.kernels(1).flops(), 72 * tiles * 128 * 256);
  EXPECT_EQ(after.kernels(2).flops(), 480 * tiles * 256 + 45 * 45 * 256);
  EXPECT_EQ(after.kernels(1).bytes(), 2 * 36 * (tiles * 128 + 128 * 256 + tiles * 256));
  EXPECT_EQ(after.total().macs(), 45.0 * 45 * 9 * 128 * 256);
}

TEST(Winograd, OpenClGivesItUpWhenMemoryComesFirst) {
  EXPECT_THAT(
      Declined(Winograd("adreno-740", 128, 128, 32, 32, 1, {.options = "memory_first: true"})),
      HasSubstr("memory is ranked above latency"));
  EXPECT_EQ(
      Kinds(
          Winograd("apple-a12-4c", 128, 128, 32, 32, 1, {.options = "memory_first: true"}).after()),
      kThreeKernels);
}

// A depthwise convolution "dw", then 1x1 convolutions "p1", "p2" and so on.
std::string ThinChain(int channels, const std::vector<int>& outputs, int window = 3) {
  std::string text = fmt::format(R"(
      input x: f32[1, 32, 32, {0}]
      parameter d: f32[1, {1}, {1}, {0}]
      dw = conv(x, d, layout=nhwc, filter_layout=ihwo, auto_pad=same_upper)
      )",
                                 channels, window);
  std::string previous = "dw";
  for (size_t i = 1; i <= outputs.size(); ++i) {
    text += fmt::format(
        "parameter w{0}: f32[{1}, 1, 1, {2}] p{0} = conv({3}, w{0}, layout=nhwc, "
        "filter_layout=ohwi)\n",
        i, outputs[i - 1], channels, previous);
    channels = outputs[i - 1];
    previous = fmt::format("p{}", i);
  }
  return text;
}

v1::Optimization Thin(const std::string& graph, Query query = {.device = "adreno-640"}) {
  query.stages = "thin-pointwise-fusion";
  return Optimize(graph, query);
}

Query AppleM1(const std::string& dtype) {
  return {.device = "apple-m1-8c", .runtime = "litert-metal", .dtype = dtype};
}

TEST(ThinPointwise, AdrenoStopsAtItsConstantBudget) {
  const v1::Optimization wide = Thin(ThinChain(32, {32, 32}));
  EXPECT_EQ(Groups(wide.after()), "dw+p1 p2");
  EXPECT_EQ(Declined(wide), "constants need 4,864 bytes, the budget is 3,072");
  EXPECT_EQ(Groups(Thin(ThinChain(32, {4, 32, 28})).after()), "dw+p1+p2+p3");
  EXPECT_EQ(Groups(Thin(ThinChain(32, {4, 32, 29})).after()), "dw+p1+p2 p3");
}

TEST(ThinPointwise, AdrenoFusesThreeConvolutionsAfterADepthwiseOne) {
  const v1::Optimization reply = Thin(ThinChain(8, {8, 8, 8, 8}));
  EXPECT_EQ(Groups(reply.after()), "dw+p1+p2+p3 p4");
  EXPECT_EQ(Declined(reply), "it would be convolution number 4, and the limit is 3");
}

TEST(ThinPointwise, ADepthwiseHeadHasAtMost288Weights) {
  EXPECT_EQ(Groups(Thin(ThinChain(11, {8}, 5)).after()), "dw+p1");
  EXPECT_EQ(Declined(Thin(ThinChain(12, {8}, 5))), "300 depthwise weights, and the limit is 288");
}

TEST(ThinPointwise, F32ConstantsTakeTwiceTheBudget) {
  EXPECT_EQ(
      Groups(Thin(ThinChain(16, {16, 16, 16}), {.device = "adreno-640", .dtype = "f32"}).after()),
      "dw+p1+p2 p3");
}

TEST(ThinPointwise, MixedPrecisionHasTheLimitsOfF32AndTheConstantsOfF16) {
  const Query mixed{.device = "adreno-640", .options = "mixed_precision: true"};
  EXPECT_EQ(Groups(Thin(ThinChain(16, {16, 16, 16}), mixed).after()), "dw+p1+p2+p3");
  EXPECT_EQ(Declined(Thin(ThinChain(32, {4}), mixed)),
            "32 depthwise channels, and the limit is 16");
}

TEST(ThinPointwise, AppleFusesThreeTodayAndOneUnderTheFoundingRule) {
  EXPECT_EQ(Groups(Thin(ThinChain(16, {16, 16, 16}), AppleM1("f16")).after()), "dw+p1+p2+p3");
  Query founding = AppleM1("f16");
  founding.set = {{"thin_pointwise.max_convolutions", "1"},
                  {"thin_pointwise.constant_budget_bytes", "1000000"},
                  {"thin_pointwise.any_convolution_heads", "0"},
                  {"thin_pointwise.any_elementwise_between", "0"}};
  EXPECT_EQ(Groups(Thin(ThinChain(16, {16, 16, 16}), founding).after()), "dw+p1 p2 p3");
}

TEST(ThinPointwise, AppleTakesEightOutputChannelsInF32) {
  EXPECT_EQ(Groups(Thin(ThinChain(16, {8}), AppleM1("f32")).after()), "dw+p1");
  EXPECT_EQ(Declined(Thin(ThinChain(16, {9}), AppleM1("f32"))),
            "9 output channels, and the limit is 8");
}

TEST(ThinPointwise, AnIntermediateThatIsReadTwiceOrFetchedEndsTheChain) {
  EXPECT_EQ(Declined(Thin(ThinChain(8, {8}) + "other = relu(dw)")),
            "the result of 'dw' is needed elsewhere too");
  EXPECT_EQ(Groups(Thin(ThinChain(8, {8}) + "output dw, p1").after()), "dw p1");
}

TEST(ThinPointwise, ElementwiseOpsJoinBetweenConvolutionsAndNotAfterThem) {
  const auto between = [](const std::string& node) {
    return ThinChain(8, {}) + node +
           " parameter w: f32[8, 1, 1, 8] p = conv(e, w, layout=nhwc, filter_layout=ohwi) last = "
           "relu(p)";
  };
  EXPECT_EQ(Groups(Thin(between("e = sigmoid(dw)")).after()), "dw+e+p last");
  EXPECT_EQ(Groups(Thin(between("e = add(dw, x)")).after()), "dw+e+p last");
  EXPECT_EQ(Declined(Thin(between("e = mul(dw, x)"))),
            "mul cannot stand between fused convolutions");
  EXPECT_THAT(Declined(Thin(between("late = relu(x) e = add(dw, late)"))),
              HasSubstr("computed after the chain starts"));
  EXPECT_EQ(Declined(Thin(between("e = sigmoid(dw)"),
                          {.device = "adreno-640",
                           .set = {{"thin_pointwise.any_elementwise_between", "0"}}})),
            "sigmoid cannot stand between fused convolutions");
}

TEST(ThinPointwise, MetalRunsItUnaskedAndOpenClOnlyForSustainedSpeed) {
  EXPECT_EQ(Kinds(Estimate(ThinChain(8, {8}), AppleM1("f16"))), "thin_pointwise");
  EXPECT_EQ(Kinds(Estimate(ThinChain(8, {8}), {.device = "adreno-640"})), "conv conv");
  EXPECT_EQ(Kinds(Estimate(ThinChain(8, {8}),
                           {.device = "adreno-640", .options = "sustained_speed: true"})),
            "thin_pointwise");
  const v1::StageReport stage = Thin(ThinChain(8, {8})).stages(0);
  EXPECT_FALSE(stage.automatic());
  EXPECT_THAT(stage.advice(), HasSubstr("sustained speed"));
}

v1::Optimization Reorder(const std::string& dtype, const std::string& nodes, Query query = {}) {
  query.runtime = "roofline";
  query.stages = "reorder-cast-transpose";
  return Optimize(
      fmt::format("input x: {}[8, 224, 224, 3] constant order: i32[4] = [0, 3, 1, 2] {}", dtype,
                  nodes),
      query);
}

TEST(ReorderCastTranspose, AWideningCastMovesAfterTheTranspose) {
  const v1::Optimization reply =
      Reorder("u8", "c = cast(x, to=f32) @gpu t = transpose(c, order) @gpu");
  EXPECT_EQ(Kinds(reply.after()), "transpose cast");
  EXPECT_EQ(reply.before().total().bytes(), 15'654'928);
  EXPECT_EQ(reply.after().total().bytes(), 8'429'584);
}

TEST(ReorderCastTranspose, LeavesAPairThatWouldGainNothing) {
  EXPECT_EQ(Declined(Reorder("i32", "c = cast(x, to=f32) t = transpose(c, order)")),
            "i32 and f32 are equally wide");
  EXPECT_EQ(Kinds(Reorder("f32", "c = cast(x, to=f16) t = transpose(c, order)").after()),
            "cast transpose");
}

TEST(ReorderCastTranspose, SaysWhyAPairStaysButNotOfOneThatItSwapped) {
  EXPECT_EQ(Declined(Reorder("f32", "c = cast(x, to=f16) t = transpose(c, order)")),
            "the data is already moved as f16");
  EXPECT_EQ(Declined(Reorder("u8", "t = transpose(x, order) c = cast(t, to=f32)")),
            "the data is already moved as u8");
  EXPECT_EQ(Declined(Reorder("u8", "c = cast(x, to=f32) r = reshape(c, [8, -1])")),
            "a change of shape moves no data, in either type");
  EXPECT_EQ(Declined(Reorder("u8", "c = cast(x, to=f32) t = transpose(c, order)")), "");
}

TEST(ReorderCastTranspose, AnUnplacedPairIsOnTheTargetGpu) {
  EXPECT_EQ(Kinds(Reorder("u8", "c = cast(x, to=f32) t = transpose(c, order)").after()),
            "transpose cast");
  EXPECT_EQ(Kinds(Reorder("u8", "c = cast(x, to=f32) @gpu t = transpose(c, order)").after()),
            "transpose cast");
  EXPECT_EQ(Kinds(Reorder("u8", "c = cast(x, to=f32) @cpu t = transpose(c, order) @cpu").after()),
            "transpose cast");
}

TEST(ReorderCastTranspose, BothMustBeOnOneCpuOrGpu) {
  EXPECT_EQ(Declined(Reorder("u8", "c = cast(x, to=f32) @other t = transpose(c, order) @other")),
            "it is placed on neither a CPU nor a GPU");
  EXPECT_EQ(Declined(Reorder("u8", "c = cast(x, to=f32) @cpu t = transpose(c, order) @gpu")),
            "the two are placed on different devices");
}

TEST(ReorderCastTranspose, ANarrowingCastMovesFirstTodayAndStaysUnderTheFoundingRule) {
  constexpr char kPair[] = "t = transpose(x, order) c = cast(t, to=f16)";
  EXPECT_EQ(Kinds(Reorder("f32", kPair).after()), "cast transpose");
  EXPECT_EQ(Kinds(Reorder("f32", kPair, {.set = {{"hoists_narrowing_casts", "0"}}}).after()),
            "transpose cast");
}

TEST(ReorderCastTranspose, ACastThatIsReadTwiceOrFetchedStays) {
  EXPECT_EQ(Declined(Reorder("u8", "c = cast(x, to=f32) t = transpose(c, order) n = neg(c)")),
            "'c' has 2 readers, so it would run twice");
  EXPECT_EQ(Declined(Reorder("u8", "c = cast(x, to=f32) t = transpose(c, order) output c, t")),
            "'c' is fetched, so it must still be computed");
}

TEST(ReorderCastTranspose, PassesWholeChainsOfPureMovesAndNothingElse) {
  EXPECT_EQ(Kinds(Reorder("u8",
                          "c = cast(x, to=f32) r = reshape(c, [8, 224, 672]) v = reverse(r, [1]) t "
                          "= transpose(v)")
                      .after()),
            "reverse transpose cast");
  EXPECT_EQ(
      Kinds(
          Reorder("u8", "c = cast(x, to=f32) s = space_to_batch(c, [2, 2], [1, 1, 1, 1])").after()),
      "cast space_to_batch");
  EXPECT_EQ(Declined(Reorder("i8", "q = dequantize(x, 0.5) t = transpose(q, order)")),
            "the narrower type is quantised");
  EXPECT_EQ(Declined(Reorder("qi8", "c = cast(x, to=f32) t = transpose(c, order)")),
            "the narrower type is quantised");
}

TEST(ReorderCastTranspose, EachNodeKeepsItsControlEdges) {
  const v1::Graph graph =
      Reorder("u8",
              "a = neg(x) b = abs(x) c = cast(x, to=f32) ^a t = transpose(c, order) ^b output t")
          .graph();
  ASSERT_EQ(graph.nodes_size(), 4);
  EXPECT_EQ(graph.nodes(2).op(), "transpose");
  EXPECT_THAT(graph.nodes(2).after(), ::testing::ElementsAre("b"));
  EXPECT_THAT(graph.nodes(3).after(), ::testing::ElementsAre("a"));
}

}  // namespace
}  // namespace graphcost
