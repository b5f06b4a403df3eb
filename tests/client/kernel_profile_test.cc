// `evaluate` and `calibrate` on what LiteRT's benchmark_model prints.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "tests/programs/programs.h"

namespace graphcost::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

constexpr char kTarget[] = " --model examples/classifier.onnx --device adreno-750";

struct Line {
  std::string label;
  double ms;
};

// The example's kernels, as on a phone that is slower than predicted by `factor`.
std::vector<Line> Timings(double factor) {
  const json reply = json::parse(
      Graphcost("estimate examples/classifier.onnx --device adreno-750 --timing kernel --json")
          .out);
  std::vector<Line> lines;
  for (const json& kernel : reply.at("kernels")) {
    const std::string kind = kernel.at("kind");
    const char* label = kind.starts_with("conv") ? "convolution_2d"
                        : kind == "matmul"       ? "fully_connected"
                                                 : "mean";
    lines.push_back({fmt::format("{} {} -> relu 99", label, lines.size()),
                     factor * kernel.at("time_us").get<double>() / 1e3});
  }
  return lines;
}

std::string Log(const std::vector<Line>& lines) {
  std::string table =
      "\t             [node type]\t  [first]\t [avg ms]\t     [%]\t  [cdf%]\t  [mem KB]\t[times "
      "called]\t[Name]\n";
  for (size_t i = 0; i < lines.size(); ++i) {
    table += fmt::format(
        "\t{0:>24}\t    9.000\t{1:9.3f}\t  1.000%\t  1.000%\t     0.000\t        "
        "1\tDelegate/{0}:{2}\n",
        lines[i].label, lines[i].ms, i);
  }
  return "INFO: Use gpu: [1]\nINFO: Operator-wise Profiling Info for Regular Benchmark Runs:\n"
         "====== Run Order ======\n" +
         table + "\n====== Top by Computation Time ======\n" + table;
}

Outcome Evaluate(const std::string& log, const std::string& flags = kTarget) {
  const Scratch scratch;
  return Graphcost("evaluate --json" + flags, {scratch.Write("log.txt", log)});
}

json Rows(const std::string& log) {
  const Outcome run = Evaluate(log);
  EXPECT_EQ(run.status, 0) << run.err;
  json rows = json::parse(run.out).at("rows");
  for (json& row : rows) row.erase("file");
  return rows;
}

TEST(KernelProfile, PairsEachLineWithItsPredictedKernel) {
  const std::vector<Line> lines = Timings(2);
  const json rows = Rows(Log(lines));
  ASSERT_EQ(rows.size(), lines.size());
  for (const json& row : rows)
    EXPECT_NEAR(row.at("measured_us"), 2 * row.at("predicted_us").get<double>(), 0.501);
}

TEST(KernelProfile, ReadsTheSameHoweverItWasSaved) {
  const std::string log = Log(Timings(1));
  const json expected = Rows(log);
  EXPECT_EQ(Rows("\xEF\xBB\xBF" + absl::StrReplaceAll(log, {{"\n", "\r\n"}})), expected);
  EXPECT_EQ(Rows(absl::StrReplaceAll(log, {{"\n", "\r"}})), expected);
  EXPECT_EQ(Rows(absl::StrReplaceAll(log, {{"\t", "  "}})), expected);
  EXPECT_EQ(Rows(absl::StrReplaceAll(log, {{"\t", ", "}})), expected);
  EXPECT_EQ(Rows(absl::StrReplaceAll(log, {{"\n", "\n05-31 10:31:13.023 I tflite  : "}})),
            expected);
  EXPECT_EQ(Rows(absl::AsciiStrToUpper(log)), expected);
}

TEST(KernelProfile, TakesThePrecisionFromTheLog) {
  const std::string log = Log(Timings(1));
  EXPECT_GT(Rows("Allow lower precision in gpu: [0]\n" + log)[1].at("predicted_us"),
            Rows(log)[1].at("predicted_us"));
}

TEST(KernelProfile, ReportsAKernelThatThisReleaseAdds) {
  std::vector<Line> lines = Timings(1);
  lines.insert(lines.begin() + 2, {"pad 50", 0.01});
  const json rows = Rows(Log(lines));
  EXPECT_THAT(rows[2].at("error").get<std::string>(), HasSubstr("cannot be paired"));
  EXPECT_NEAR(rows[3].at("measured_us"), rows[3].at("predicted_us"), 0.501);
}

TEST(KernelProfile, NamesWhatIsWrong) {
  std::vector<Line> lines = Timings(1);
  EXPECT_THAT(Evaluate(Log(lines), "").err, HasSubstr("give --model FILE and --device ID"));
  EXPECT_THAT(Evaluate(Log({})).err, HasSubstr("--enable_op_profiling=true"));
  EXPECT_THAT(Evaluate(Log(lines), " --model examples/classifier.onnx --device t4").err,
              HasSubstr("does not run this model on t4"));
  // Which of ten convolutions in a row is missing cannot be told.
  lines.erase(lines.begin());
  EXPECT_THAT(Evaluate(Log(lines)).err, HasSubstr("only 2 can be paired"));
}

TEST(KernelProfile, CalibratesAPhone) {
  const Scratch scratch;
  const std::string log = scratch.Write("log.txt", Log(Timings(1.5)));
  const std::string profile = (scratch.path() / "phone.json").string();
  const Outcome run = Graphcost(std::string("calibrate") + kTarget, {log, "-o", profile});
  ASSERT_EQ(run.status, 0) << run.err;
  const auto kernel_us = [](const std::string& device) -> double {
    return json::parse(
               Graphcost("estimate examples/classifier.onnx --timing kernel --json --device",
                         {device})
                   .out)
        .at("total")
        .at("time_us");
  };
  EXPECT_NEAR(kernel_us(profile) / kernel_us("adreno-750"), 1.5, 0.1);
}

}  // namespace
}  // namespace graphcost::testing
