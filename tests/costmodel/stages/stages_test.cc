// The stages that runtimes run around the founding ones.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/graph_text.h"
#include "tests/support/queries.h"

namespace graphcost {
namespace {

using ::testing::HasSubstr;

constexpr char kTensors[] = R"(
    input x: f32[1, 8, 16, 16]
    input z: f32[1, 8, 16, 16]
    parameter w: f32[8, 8, 3, 3]
    parameter point: f32[8, 8, 1, 1]
    parameter m: f32[16, 16]
    parameter list: f32[8]
    parameter row: f32[16]
    parameter channel: f32[8, 1, 1]
)";

v1::Optimization Apply(const std::string& stages, const std::string& nodes) {
  return Optimize(kTensors + nodes, {.runtime = "roofline", .stages = stages});
}
std::string After(const std::string& stages, const std::string& nodes) {
  return Kinds(Apply(stages, nodes).after());
}
std::string Why(const std::string& stages, const std::string& nodes) {
  return Declined(Apply(stages, nodes));
}

TEST(FoldConstants, FoldsWhatNoInputReaches) {
  EXPECT_EQ(After("fold-constants", "r = rsqrt(row) s = mul(r, row) y = mul(x, s)"), "mul");
  EXPECT_EQ(After("fold-constants", "r = random_like(row) y = mul(x, r)"), "random_like mul");
  EXPECT_EQ(Why("fold-constants", "e = expand(row, [65536, 16])"),
            "storing its result would take 4,194,304 bytes, and its operands take 80");
}

TEST(FoldConstants, LeavesWhatReadsAVariableThatTheGraphUpdates) {
  EXPECT_EQ(After("fold-constants", "e = exp(row) k = exp(list) u = assign(row, e) output k, u"),
            "exp assign");
  EXPECT_EQ(
      After("fold-constants",
            "constant step: f32[] p = exp(step) same = identity(step) u = apply_add(same, p)"),
      "exp apply_add");
}

TEST(Loops, KeepWhatOnlyTheFirstTripCouldFoldOrOnlyTheNextTripReads) {
  const std::string recurrence = R"(
      last, all = loop(100, _, m) { (i, c, h)
        turned = transpose(m)
        next = matmul(h, turned)
        seen = add(h, x)
        output c, next, seen }
      output all)";
  EXPECT_EQ(After("fold-constants,remove-dead-nodes,remove-no-ops", recurrence),
            "matmul add stack_trips");
  EXPECT_EQ(After("merge-duplicates",
                  "a, b = loop(100, _, x, x) { (i, c, u, v) p = exp(u) q = exp(v) r = add(p, q) "
                  "output c, r, q }"),
            "exp exp add");
}

TEST(RemoveDeadNodes, RemovesWholeChainsButNoSideEffect) {
  EXPECT_EQ(
      After("remove-dead-nodes", "a = exp(x) b = log(a) s = all_reduce(z) y = relu(x) output y"),
      "all_reduce relu");
  EXPECT_EQ(After("remove-dead-nodes", "a = exp(x) y = relu(x) ^a output y"), "exp relu");
}

TEST(RemoveNoOps, RemovesOnlyWhatChangesNothing) {
  EXPECT_EQ(
      After("remove-no-ops",
            "a = mul(x, 1.0) b = pad(a, [0, 0, 0, 0, 0, 0, 0, 0]) c = sub(b, 0.0) y = relu(c)"),
      "relu");
  EXPECT_EQ(
      After("remove-no-ops", "a = sub(0.0, x) b = pad(a, [0, 0, 0, 1, 0, 0, 0, -1]) y = relu(b)"),
      "sub pad relu");
}

TEST(MergeDuplicates, ComparesOperandsConstantsAndAttributes) {
  EXPECT_EQ(After("merge-duplicates",
                  "a = mul(x, 2.0) b = mul(x, 2.0) c = exp(a) d = exp(b) y = add(c, d)"),
            "mul exp add");
  EXPECT_EQ(After("merge-duplicates", "a = mul(x, 2.0) b = mul(x, 3.0)"), "mul mul");
  EXPECT_EQ(After("merge-duplicates", "a = softmax(x, axis=1) b = softmax(x, axis=2)"),
            "softmax softmax");
  EXPECT_EQ(After("merge-duplicates",
                  "a = softmax(x, axis=1) b = softmax(x, axis=2) c = softmax(x, axis=2)"),
            "softmax softmax");
  EXPECT_EQ(After("merge-duplicates", "a = random_like(x) b = random_like(x)"),
            "random_like random_like");
}

TEST(FoldBatchNorm, TakesARunOfScalesAndShiftsInOneDecision) {
  const v1::Optimization reply =
      Apply("fold-batch-norm", "c = conv(x, w) a = mul(c, channel) b = add(a, 2.0) y = relu(b)");
  EXPECT_EQ(Groups(reply.after()), "c+a+b y");
  EXPECT_EQ(reply.stages(0).decisions_size(), 1);
}

TEST(CancelTransposes, ComposesAcrossUnaryOpsAndFoldsIntoProducts) {
  EXPECT_EQ(After("cancel-transposes",
                  "a = transpose(x, [0, 2, 3, 1]) r = relu(a) y = transpose(r, [0, 3, 1, 2])"),
            "relu");
  EXPECT_EQ(
      After("cancel-transposes", "a = transpose(x, [0, 2, 3, 1]) y = transpose(a, [0, 2, 3, 1])"),
      "transpose");
  EXPECT_EQ(After("cancel-transposes",
                  "a = transpose(x, [0, 2, 3, 1]) s = mul(a, list) y = transpose(s, [0, 3, 1, 2])"),
            "transpose mul transpose");
  EXPECT_EQ(After("cancel-transposes", "t = transpose(z, [0, 1, 3, 2]) y = matmul(x, t)"),
            "matmul");
}

TEST(FoldPadding, FoldsZerosWhereTheyCannotChangeTheResult) {
  const std::string pad = "p = pad(x, [0, 0, 1, 1, 0, 0, 1, 1]) ";
  EXPECT_EQ(After("fold-padding", pad + "y = conv(p, w)"), "conv");
  EXPECT_EQ(After("fold-padding", pad + "y = fusion() { c = conv(p, w) y = relu(c) }"),
            "conv+relu");
  EXPECT_EQ(After("fold-padding", pad + "y = average_pool(p, kernel_shape=[3, 3])"),
            "average_pool");
  EXPECT_THAT(Why("fold-padding", pad + "y = max_pool(p, kernel_shape=[3, 3])"),
              HasSubstr("may be negative"));
  EXPECT_EQ(After("fold-padding", pad + "q = max_pool(p, kernel_shape=[3, 3]) y = relu(q)"),
            "max_pool relu");
  EXPECT_EQ(
      After(
          "fold-padding",
          "r = relu(x) p = pad(r, [0, 0, 1, 1, 0, 0, 1, 1]) y = max_pool(p, kernel_shape=[3, 3])"),
      "relu max_pool");
  EXPECT_EQ(
      Why("fold-padding", "p = pad(x, [0, 0, 1, 1, 0, 0, 1, 1], mode=reflect) y = conv(p, w)"),
      "it does not pad with zeros");
  EXPECT_EQ(Why("fold-padding", "p = pad(x, [1, 0, 0, 0, 0, 0, 0, 0]) y = conv(p, w)"),
            "it pads axis 0, which the window cannot");
}

TEST(FoldBatchNorm, FoldsConstantsOfEachChannel) {
  EXPECT_EQ(Groups(Apply("fold-batch-norm",
                         "c = conv(x, w) n = batch_norm(c, list, list, list, list) y = relu(n)")
                       .after()),
            "c+n y");
  EXPECT_EQ(
      After("fold-batch-norm",
            "c = conv(x, w) s = mul(channel, c) y = fusion() { t = add(s, channel) y = relu(t) }"),
      "conv+relu");
  EXPECT_EQ(After("fold-batch-norm", "p = matmul(x, m) y = mul(p, row)"), "matmul");
  EXPECT_EQ(After("fold-batch-norm", "c = conv(x, point) y = mul(c, row)"), "conv mul");
  EXPECT_EQ(After("fold-batch-norm", "c = conv(x, w) y = div(channel, c)"), "conv div");
  EXPECT_EQ(Why("fold-batch-norm", "c = conv(x, w) y = mul(c, channel) output c, y"),
            "the layer's own result is needed elsewhere too");
}

TEST(FoldInputScaling, DoesNotShiftPadding) {
  EXPECT_EQ(After("fold-input-scaling", "s = mul(x, 2.0) t = add(s, channel) y = conv(t, w)"),
            "conv");
  EXPECT_EQ(After("fold-input-scaling", "s = mul(x, 2.0) y = conv(s, w, pads=[1, 1, 1, 1])"),
            "conv");
  EXPECT_THAT(Why("fold-input-scaling", "t = add(x, channel) y = conv(t, w, pads=[1, 1, 1, 1])"),
              HasSubstr("pads with zeros"));
}

TEST(SimplifyOps, ChoosesTheDelegatesSimplerKernels) {
  EXPECT_EQ(After("simplify-ops", "p = average_pool(x, kernel_shape=[16, 16]) y = conv(p, point)"),
            "reduce_mean fully_connected");
  EXPECT_EQ(After("simplify-ops", "y = concat(row, [0.0, 0.0])"), "pad");
}

TEST(FuseEpilogues, TakesABiasASideInputAndAnActivationInThatOrder) {
  EXPECT_EQ(After("fuse-conv-bias-activation",
                  "c = conv(x, point) b = add(c, channel) s = add(z, b) y = relu(s)"),
            "conv+add+add+relu");
  EXPECT_EQ(After("fuse-conv-bias-activation", "c = conv(x, point) r = relu(c) y = add(r, z)"),
            "conv+relu add");
  EXPECT_EQ(Groups(Apply("fuse-conv-bias-activation",
                         "a = conv(x, point) b = conv(z, point) y = add(a, b)")
                       .after()),
            "a b+y");
  EXPECT_EQ(Why("fuse-conv-bias-activation", "c = conv(x, point) y = relu(c) output c, y"),
            "the result before it is needed elsewhere too");
  EXPECT_EQ(After("fuse-product-epilogue", "p = matmul(x, m) b = add(p, row) y = gelu(b)"),
            "matmul+add+gelu");
}

TEST(FuseAttention, KeepsTheScoresOutOfMemory) {
  const std::string nodes =
      "s = matmul(x, z, transpose_b=true) d = div(s, 4.0) p = softmax(d) y = matmul(p, z)";
  const v1::Optimization reply = Apply("fuse-attention", nodes);
  EXPECT_EQ(Kinds(reply.after()), "attention");
  EXPECT_EQ(reply.after().total().flops(), reply.before().total().flops());
  EXPECT_EQ(reply.after().total().bytes(), 3 * 8 * 16 * 16 * 4 + 4);
  EXPECT_EQ(Why("fuse-attention", nodes + " output p, y"),
            "the attention weights are needed elsewhere too");
}

TEST(FuseElementwise, GroupsDiamondsAndOneReduction) {
  EXPECT_EQ(After("fuse-elementwise", "a = exp(x) b = neg(a) c = abs(a) y = add(b, c)"),
            "exp+neg+abs+add");
  EXPECT_EQ(
      After("fuse-elementwise", "a = add(x, z) n = layer_norm(a) p = matmul(n, m) y = add(p, a)"),
      "add+layer_norm matmul add");
  EXPECT_EQ(After("fuse-elementwise", "a = softmax(x) b = exp(a) y = softmax(b)"),
            "softmax exp+softmax");
  EXPECT_THAT(Why("fuse-elementwise", "a = exp(x) b = neg(a) p = matmul(a, m) y = add(b, p)"),
              HasSubstr("before the fused kernel would run"));
}

TEST(LinkElementwise, AppendsToTheKernelThatWritesTheFirstOperand) {
  EXPECT_EQ(After("link-elementwise", "c = conv(x, point) s = sigmoid(c) y = mul(c, s)"),
            "conv+sigmoid+mul");
  EXPECT_EQ(Groups(Apply("link-elementwise",
                         "a = conv(x, point) b = conv(z, point) s = add(a, b) y = relu(s)")
                       .after()),
            "a b+s+y");
  EXPECT_EQ(Why("link-elementwise", "a = conv(x, point) b = conv(z, point) y = sub(a, b)"),
            "its other operand is not ready when the kernel runs");
  EXPECT_EQ(
      After("link-elementwise", "c = conv(x, point) g = global_average_pool(c) y = mul(c, g)"),
      "conv global_average_pool mul");
  EXPECT_EQ(Why("link-elementwise", "a = exp(x) y = relu(a) output a, y"),
            "the kernel's result is an output of the graph");
}

TEST(Optimize, StartsFromNoStageAndSaysWhichTheRuntimeRunsUnasked) {
  const std::string graph = std::string(kTensors) +
                            "c = conv(x, w) n = batch_norm(c, list, list, list, list) y = relu(n)";
  const v1::Optimization engine = Optimize(graph, {.runtime = "tensorrt"});
  EXPECT_EQ(Kinds(engine.before()), "conv batch_norm relu");
  EXPECT_EQ(engine.after().total().time_us(),
            Estimate(graph, {.runtime = "tensorrt"}).total().time_us());
  const v1::StageReport eager =
      Optimize(graph, {.stages = "fold-batch-norm,fuse-conv-bias-activation"}).stages(1);
  EXPECT_FALSE(eager.automatic());
  EXPECT_EQ(eager.saved_launches(), 2);
  EXPECT_TRUE(
      Optimize(graph, {.runtime = "tensorrt", .stages = "Fold_Batch_Norm"}).stages(0).automatic());
}

TEST(Optimize, TheCostPolicyOverrulesAThresholdThatLosesTime) {
  const v1::Optimization reply =
      Optimize("input x: f32[1, 512, 40, 40] parameter w: f32[512, 512, 3, 3] y = conv(x, w)",
               {.device = "adreno-640", .stages = "winograd", .policy = "cost"});
  const v1::Decision& decision = reply.stages(0).decisions(0);
  EXPECT_TRUE(decision.applied() && decision.overruled());
  EXPECT_THAT(decision.reason(),
              HasSubstr("faster, though the rule declines it: it has 100 tiles"));
}

TEST(Optimize, SuggestsForAMisspeltStageOrPolicy) {
  EXPECT_THAT(ErrorOf([] { Apply("winogard", "y = relu(x)"); }),
              HasSubstr("did you mean 'winograd'?"));
  EXPECT_THAT(ErrorOf([] { Optimize("input x: f32[1] y = relu(x)", {.policy = "costs"}); }),
              HasSubstr("did you mean 'cost'?"));
}

TEST(Optimize, ASavedGraphGetsNoMoreStagesAndKeepsItsTarget) {
  const v1::Optimization first =
      Optimize(std::string(kTensors) + "c = conv(x, w) y = relu(c)",
               {.runtime = "tensorrt", .dtype = "f16", .stages = "remove-no-ops"});
  const Model saved = *Model::FromProto(first.graph());
  const v1::Estimate again = Estimate(saved);
  EXPECT_EQ(Kinds(again), "copy conv relu");
  EXPECT_EQ(again.runtime() + " " + again.dtype(), "tensorrt f16");
  EXPECT_EQ(Optimize(saved, {}).stages_size(), 0);
  EXPECT_THAT(Estimate(saved, {.device = "t4"}).warnings(0),
              HasSubstr("optimized for tensorrt on h100-sxm-80gb"));
  EXPECT_THAT(ErrorOf([&] { Estimate(saved, {.dtype = "f32"}); }), HasSubstr("optimized in f16"));
}

}  // namespace
}  // namespace graphcost
