#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_join.h"
#include "tests/support/queries.h"

namespace graphcost {
namespace {

using ::testing::HasSubstr;

Query TfTrt(const std::string& options = "") {
  return {.device = "t4", .runtime = "tf-trt", .stages = "tensorrt-convert", .options = options};
}

v1::NodeSupport Verdict(const std::string& graph, const std::string& options = "") {
  for (const v1::Support reply = Check(graph, TfTrt(options));
       const v1::NodeSupport& node : reply.nodes()) {
    if (node.name() == "y") return node;
  }
  ADD_FAILURE() << "no verdict on y";
  return {};
}

// The modes in which `y` converts.
std::string Modes(const std::string& graph) {
  const bool explicit_batch = Verdict(graph).supported();
  const bool implicit_batch = Verdict(graph, "implicit_batch: true").supported();
  return explicit_batch   ? implicit_batch ? "both" : "explicit"
         : implicit_batch ? "implicit"
                          : "neither";
}

// "t[2,3]" is a runtime tensor, and "c[3]" a constant.
std::string Binary(const std::string& a, const std::string& b, const std::string& op = "add",
                   const std::string& dtype = "f32") {
  const auto kind = [](const std::string& operand) {
    return operand[0] == 't' ? "input" : "constant";
  };
  return fmt::format("{} a: {}{} {} b: {}{} y = {}(a, b)", kind(a), dtype, a.substr(1), kind(b),
                     dtype, b.substr(1), op);
}

TEST(TensorRtBinary, RefusesTwoConstantsAndOtherTypes) {
  EXPECT_EQ(Modes(Binary("c[2,3]", "c[2,3]")), "neither");
  EXPECT_EQ(Verdict("y = add([1.0, 2.0], [3.0, 4.0])").reason(),
            "both operands are constants, which is left for constant folding");
  EXPECT_EQ(Verdict(Binary("t[2,3]", "t[2,3]", "add", "i64")).reason(),
            "its converter does not take i64");
  EXPECT_EQ(Modes(Binary("t[2,3]", "t[2,3]", "add", "i32")), "both");
  EXPECT_EQ(Modes(Binary("t[2,3]", "t[2,3]", "atan2")), "neither");
}

TEST(TensorRtBinary, BroadcastsByTheBatchMode) {
  EXPECT_EQ(Modes(Binary("t[2,1,2]", "t[2,2,1]")), "both");
  EXPECT_THAT(Estimate(Binary("t[2,1,2]", "t[2,2,1]"), TfTrt()).outputs(0).shape(),
              ::testing::ElementsAre(2, 2, 2));
  EXPECT_EQ(Modes(Binary("t[2,3,5]", "c[1,3,1]")), "both");
  EXPECT_EQ(Modes(Binary("t[2,3,5]", "c[2,3,5]")), "explicit");
  EXPECT_EQ(Modes(Binary("t[2,3,5]", "c[1,1,3,5]")), "explicit");
  EXPECT_EQ(Modes(Binary("t[2,3,5]", "t[3,5]")), "explicit");
  EXPECT_EQ(Modes(Binary("t[2,?,5]", "c[3,5]")), "explicit");
  EXPECT_EQ(Modes(Binary("t[2,?,5]", "c[1,5]")), "both");
  EXPECT_EQ(Modes(Binary("t[2,3,5]", "c[4]")), "neither");
  EXPECT_THAT(Verdict(Binary("t[2,3,5]", "c[4]")).reason(), HasSubstr("do not broadcast"));
}

TEST(TensorRtBinary, ImplicitBatchComparesBatchSizesBeforeAnEngineIsBuilt) {
  EXPECT_EQ(Modes(Binary("t[2,3]", "t[1,3]")), "explicit");
  EXPECT_EQ(Modes(Binary("t[2,3]", "t[?,3]")), "both");
}

TEST(TensorRtBinary, LimitsRanksAndRefusesUnknownOrEmptyOnes) {
  EXPECT_EQ(Modes(Binary("t[2,1,1,1,1,1,1,1,2]", "c[2]")), "implicit");
  EXPECT_EQ(Modes(Binary("t[2,0]", "c[1]")), "neither");
  EXPECT_EQ(Modes(Binary("t[]", "c[]")), "explicit");
  EXPECT_EQ(Modes(Binary("t", "c[1]")), "neither");
}

TEST(TensorRtBinary, ComparisonsAndLogicNeedExplicitBatch) {
  EXPECT_EQ(Modes(Binary("t[2,3]", "c[3]", "greater_equal")), "explicit");
  EXPECT_EQ(Verdict(Binary("t[2,3]", "c[3]", "less"), "implicit_batch: true").reason(),
            "it needs explicit batch");
  EXPECT_EQ(Modes(Binary("t[2,3]", "t[2,3]", "and", "bool")), "explicit");
  EXPECT_EQ(Modes(Binary("t[2,3]", "c[2,3]", "and", "bool")), "neither");
}

TEST(TensorRtConverters, CoverTheCommonFamilies) {
  const std::string image =
      "input x: f32[batch, 8, 8, 4] input filter: f32[1, 1, 4, 4] parameter w: f32[1, 1, 4, 4] "
      "parameter m: f32[256, 3] ";
  EXPECT_EQ(Modes(image + "y = conv(x, w, layout=nhwc, filter_layout=hwio)"), "both");
  EXPECT_EQ(Modes(image + "read = identity(w) y = conv(x, read, layout=nhwc, filter_layout=hwio)"),
            "both");
  EXPECT_EQ(Modes(image + "y = conv(x, filter, layout=nhwc, filter_layout=hwio)"), "neither");
  EXPECT_EQ(Modes(image + "y = max_pool(x, layout=nhwc, kernel_shape=[2, 2])"), "both");
  EXPECT_EQ(Modes(image + "flat = reshape(x, [-1, 256]) y = matmul(flat, m)"), "both");
  EXPECT_EQ(Modes(image + "y = reshape(x, [-1, 256])"), "both");
  EXPECT_EQ(Modes(image + "y = reshape(x, [-1, 4])"), "explicit");
  EXPECT_EQ(Modes(image + "y = transpose(x, [1, 0, 2, 3])"), "explicit");
  EXPECT_EQ(Modes(image + "y = softmax(x, axis=0)"), "explicit");
  EXPECT_EQ(Modes(image + "y = reduce_mean(x, [1, 2])"), "both");
  EXPECT_EQ(Modes(image + "y = relu(x) @cpu"), "neither");
  EXPECT_EQ(Verdict(image + "y = relu(x)", "deny_ops: 'Relu'").reason(),
            "Relu is on the deny list");
}

// The nodes of each engine, as in "a+b c+d".
std::string Engines(const std::string& nodes, const std::string& options) {
  std::vector<std::string> engines;
  for (const v1::Optimization reply = Optimize("input x: f32[4, 16] " + nodes, TfTrt(options));
       const v1::Decision& decision : reply.stages(0).decisions()) {
    if (decision.applied()) engines.push_back(absl::StrJoin(decision.nodes(), "+"));
  }
  return absl::StrJoin(engines, " ");
}

TEST(TensorRtSegments, NeverCloseACycle) {
  EXPECT_EQ(Engines("a = relu(x) b = tanh(a) u = unknown(a, type=X) d = add(b, u)",
                    "min_segment_nodes: 2"),
            "b+d");
  EXPECT_EQ(Engines("a = relu(x) u = unknown(a, type=X) b = tanh(a) ^u c = neg(b)",
                    "min_segment_nodes: 2"),
            "b+c");
  EXPECT_EQ(
      Engines("a = relu(x) u = unknown(a, type=X) b = tanh(a) e = neg(u)", "min_segment_nodes: 2"),
      "a+b");
}

TEST(TensorRtSegments, CountConstantsButNotIdentities) {
  EXPECT_EQ(Engines("a = relu(x) i = identity(a) b = relu(i)", ""), "");
  EXPECT_EQ(Engines("parameter c: f32[16] a = relu(x) b = add(a, c)", ""), "a+b");
  EXPECT_EQ(Engines("parameter c: f32[16] a = relu(x) b = add(a, c) u = unknown(x, c, type=X)", ""),
            "");
}

TEST(TensorRtSegments, KeepOnlyTheLargest) {
  EXPECT_EQ(Engines("a = relu(x) u = unknown(a, type=X) b = relu(u) c = tanh(b)",
                    "min_segment_nodes: 1 max_segments: 1"),
            "b+c");
}

TEST(TensorRtSegments, ShareOneBatchSizeWhenItIsImplicit) {
  constexpr char kGraph[] =
      "a = relu(x) b = tanh(a) r = reshape(b, [8, 8]) c = relu(r) d = tanh(c)";
  EXPECT_EQ(Engines(kGraph, "min_segment_nodes: 2"), "a+b+r+c+d");
  EXPECT_EQ(Engines(kGraph, "min_segment_nodes: 2 implicit_batch: true"), "a+b c+d");
}

constexpr char kTwoLayers[] = R"(
    input x: f32[1, 8, 8, 4]
    parameter w: f32[1, 1, 4, 4]
    parameter b: f32[4]
    c = conv(x, w, layout=nhwc, filter_layout=hwio)
    t = add(c, b)
    r = relu(t)
    u = unknown(r, type=X)
    y = tanh(u))";

TEST(TensorRtEngines, FuseWithinAndReformatAtTheirBoundaries) {
  const v1::Estimate estimate = Estimate(kTwoLayers, TfTrt());
  EXPECT_EQ(Kinds(estimate), "reformat conv+relu reformat X tanh");
  EXPECT_EQ(estimate.kernels(1).segment(), 1);
  EXPECT_EQ(estimate.kernels(3).segment(), 0);
  Query dearer = TfTrt();
  dearer.set = {{"engine_entry_us", "1000"}};
  EXPECT_GT(Estimate(kTwoLayers, dearer).total().time_us(), estimate.total().time_us() + 900);
}

TEST(TensorRtEngines, ExplicitPrecisionKeepsBinaryLayersInF32) {
  Query query = TfTrt("explicit_precision: true");
  query.dtype = "f16";
  EXPECT_THAT(Kinds(Estimate(kTwoLayers, query)), HasSubstr("conv cast+add+cast+relu"));
  EXPECT_EQ(Verdict(Binary("t[2,3]", "c[3]"), "explicit_precision: true").reason(),
            "becomes elementwise sum, in f32");
}

TEST(TensorRtEngines, TheCostPolicyDeclinesOneThatLosesAtItsBoundaries) {
  Query query = TfTrt();
  query.policy = "cost";
  const v1::Optimization reply = Optimize(kTwoLayers, query);
  EXPECT_EQ(reply.stages(0).applied(), 0);
  EXPECT_THAT(Declined(reply), HasSubstr("slower, though the rule applies it"));
}

TEST(DelegateSupport, NamesWhatTheDelegateRefuses) {
  const v1::Support reply = Check(R"(
      input x: f32[1, 8, 8, 4]
      input column: f32[1, 8, 1, 1]
      input row: f32[1, 1, 8, 1]
      fine = relu(x)
      flex = unknown(x, type=FlexErf)
      best, where = top_k(x, [2])
      five = reshape(x, [1, 8, 8, 2, 2])
      outer = mul(column, row)
      size = shape(x)
      again = loop(2, _, x) { (i, c, v) next = relu(v) output c, next })",
                                  {.device = "adreno-740"});
  std::map<std::string, std::string> refused;
  for (const v1::NodeSupport& node : reply.nodes()) {
    if (!node.supported()) refused[node.name()] = node.reason();
  }
  using ::testing::Pair;
  EXPECT_THAT(refused, ::testing::ElementsAre(Pair("again", HasSubstr("control flow")),
                                              Pair("best", HasSubstr("no kernel for top_k")),
                                              Pair("five", HasSubstr("at most four axes")),
                                              Pair("flex", HasSubstr("Flex op")),
                                              Pair("outer", HasSubstr("both broadcast"))));
}

}  // namespace
}  // namespace graphcost
