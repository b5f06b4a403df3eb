// evaluate, calibrate and fit, run as a user runs them.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "tests/programs/programs.h"

namespace graphcost::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr std::string_view kHeader = "device,runtime,mode,dtype,op,params,time_us,timing\n";

json Reply(const std::string& line, Arguments more = {}) {
  more.emplace_back("--json");
  const Outcome run = Graphcost(line, more);
  EXPECT_EQ(run.status, 0) << line << '\n' << run.err;
  return json::parse(run.out);
}

double Width(const json& estimate) {
  const json& total = estimate.at("total");
  return total.at("high_us").get<double>() / total.at("low_us").get<double>();
}

class Calibration : public ::testing::Test {
 protected:
  std::string Csv(std::string_view rows, const std::string& name = "rows.csv") const {
    return scratch_.Write(name, fmt::format("{}{}", kHeader, rows));
  }

  // A profile of a GPU that differs from a built-in one.
  std::string Variant(std::string_view base, std::string_view constants) const {
    return scratch_.Write(
        "truth.json",
        fmt::format(R"({{"extends": "{}", "constants": {{"assumed": {{{}}}}}}})", base, constants));
  }

  // Random products and streams on `device`, timed as `truth` predicts them with `noise`.
  std::string Timings(const std::string& device, const std::string& truth, int count, double noise,
                      unsigned seed) const {
    std::mt19937 random(seed);
    const auto size = [&] {
      return 8 * std::lround(std::exp2(3 + 7.0 * (random() % 1000) / 1000));
    };
    std::vector<std::string> work;
    std::string blank;
    for (int i = 0; i < count; ++i) {
      const int64_t m = size(), n = size(), k = size();
      work.push_back(device + ",cuda-libs,inference,f16," +
                     (i % 3 == 0 ? fmt::format("unary,fn=relu shape={}x{}", m, n)
                                 : fmt::format("matmul,m={} n={} k={}", m, n, k)));
      blank += work.back() + ",1,kernel\n";
    }
    const json exact = Reply("evaluate --device", {truth, Csv(blank)}).at("rows");
    std::normal_distribution<double> normal;
    std::string rows;
    for (int i = 0; i < count; ++i) {
      const double time_us = exact[i].at("predicted_us");
      rows += fmt::format("{},{},kernel\n", work[i], time_us * std::exp(noise * normal(random)));
    }
    return Csv(rows, fmt::format("{}-{}.csv", device, seed));
  }

  static double ErrorOn(const std::string& rows, const std::string& device) {
    return Reply("evaluate --device", {device, rows}).at("total").at("mean_error");
  }

  Scratch scratch_;
  std::string profile_ = scratch_.path() / "fitted.json";
};

TEST_F(Calibration, ARowIsPricedAsEstimateAndOpPriceIt) {
  const std::string rows =
      Csv("t4,pytorch,inference,f16,model,path=classifier.onnx batch=8 layout=nhwc autocast=1 "
          "upload=1,900,wall\n"
          "H200,cuda-libs,inference,bf16,matmul,m=300 n=4096 k=512,9,kernel\n");
  const json totals[] = {
      Reply("estimate examples/classifier.onnx --device t4 --runtime pytorch --dtype f16 --dim "
            "batch=8 --layout nhwc --autocast --upload")["total"],
      Reply("op matmul m=300 n=4096 k=512 --device h200 --runtime cuda-libs --dtype bf16 --timing "
            "kernel")["total"]};
  const json evaluated = Reply("evaluate --models examples", {rows}).at("rows");
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(evaluated[i].at("predicted_us"), totals[i].at("time_us"));
    EXPECT_EQ(evaluated[i].at("low_us"), totals[i].at("low_us"));
    EXPECT_EQ(evaluated[i].at("high_us"), totals[i].at("high_us"));
    EXPECT_EQ(evaluated[i].at("error"), "");
  }
}

TEST_F(Calibration, AFitRetimesRowsAsTheEnginePricesThem) {
  std::string text;
  for (const char* runtime : {"pytorch", "pytorch-compile", "tensorrt", "tf-trt"}) {
    for (const int batch : {1, 64})
      text += fmt::format("t4,{},inference,f16,model,path=classifier.onnx batch={},900,wall\n",
                          runtime, batch);
  }
  const std::string rows = Csv(text);
  const json fitted = Reply("calibrate --models examples --device t4 -o", {profile_, rows});
  EXPECT_EQ(fitted.at("before").at("rows"), Reply("evaluate --models examples", {rows}).at("rows"));
  EXPECT_THAT(fitted.at("warnings").dump(), HasSubstr("one family"));
}

TEST_F(Calibration, ScoresAreThoseOfTheirDefinitions) {
  std::string rows;
  // Each is predicted at this multiple of its timing. The last two swap ranks.
  for (const auto& [m, ratio] : {std::pair(1000, 1.05), {2000, 0.8}, {4000, 0.5}, {4400, 2.0}}) {
    const double time_us =
        Reply(fmt::format("op matmul m={} n=4096 k=4096 --device t4", m))["total"]["time_us"];
    rows += fmt::format("t4,,,,matmul,m={} n=4096 k=4096,{},\n", m, time_us / ratio);
  }
  const json reply = Reply("evaluate --by device,m --where m!=7", {Csv(rows)});
  const json& total = reply.at("total");
  EXPECT_NEAR(total.at("mean_error"), (0.05 + 0.2 + 0.5 + 1) / 4, 1e-9);
  EXPECT_NEAR(total.at("median_error"), 0.35, 1e-9);
  EXPECT_NEAR(total.at("bias"), std::pow(1.05 * 0.8, 0.25) - 1, 1e-9);
  EXPECT_EQ(total.at("within_10_percent"), 0.25);
  EXPECT_LT(total.at("rank_correlation"), 0.81);
  EXPECT_GT(total.at("rank_correlation"), 0.39);
  EXPECT_EQ(reply.at("summaries")[0].at("groups")[1].at("group"), json({"t4", "2000"}));
  EXPECT_EQ(Reply("evaluate --where m=4*", {Csv(rows)}).at("rows").size(), 2);
}

TEST_F(Calibration, ABadRowNamesItsLineAndStopsNoOther) {
  const std::pair<std::string, std::string> cases[] = {
      {"t5000,pytorch,inference,f16,matmul,m=1 n=1 k=1,5,wall", "t5000"},
      {"t4,ncnn-vulkan,inference,f16,matmul,m=1 n=1 k=1,5,wall", "unknown runtime"},
      {"t4,pytorch,infer,f16,matmul,m=1 n=1 k=1,5,wall", "mode"},
      {"t4,pytorch,inference,f16,matmul,m=1 n=1,5,wall", "'k' is missing"},
      {"t4,pytorch,inference,f16,matmul,m=1 n=1 k=1,5 ms,wall", "time_us is \"5 ms\""},
      {"t4,pytorch,inference,f16,matmul,m=1 n=1 k=1,0,wall", "time_us is 0"},
      {"t4,pytorch,inference,f16,matmul,m=1 n=1 k=1,nan,wall", "time_us"},
      {"t4,pytorch,inference,f16,matmul,m=1 n=1 k=1,1,260,wall", "9 cells"},
      {"t4,pytorch,inference,f16,matmul,\"m=1 n=1 k=1,5,wall", "quotes"},
      {"t4,pytorch,inference,f16,model,batch=1,5,wall", "path=FILE"},
      {"t4,pytorch,inference,f16,model,path=absent.onnx,5,wall", "--models"},
      {"t4,pytorch,inference,f16,model,path=mlp.json bach=1,5,wall", "did you mean 'batch'"},
      {"t4,pytorch,inference,f16,matmul,m=1 n=1 k=1,5,wall", ""}};
  std::string rows = "\n";
  for (const auto& [row, cause] : cases) rows += row + "\n";
  const json evaluated = Reply("evaluate --models examples", {Csv(rows)}).at("rows");
  ASSERT_EQ(evaluated.size(), std::size(cases));
  for (size_t i = 0; i + 1 < std::size(cases); ++i) {
    EXPECT_THAT(evaluated[i].at("error"),
                AllOf(HasSubstr(fmt::format("line {}:", i + 3)), HasSubstr(cases[i].second)));
  }
  EXPECT_GT(evaluated.back().at("predicted_us"), 0);
}

TEST_F(Calibration, AFileIsReadAsSpreadsheetsSaveIt) {
  const auto read = [&](std::string_view text) {
    const json row = Reply("evaluate", {scratch_.Write("rows.csv", text)}).at("rows").at(0);
    return json({row.at("predicted_us"), row.at("measured_us"), row.at("error")});
  };
  const json clean =
      read(fmt::format("{}t4,pytorch,inference,f16,softmax,shape=8x8,7.5,kernel", kHeader));
  for (const char* text :
       {"\xEF\xBB\xBF"
        "Device;Runtime;Mode;DType;Op;Params;Time us;Timing;\r\n;;;\r\n"
        "T4;PyTorch;Inference;F16;Softmax;shape=8x8;7,5;Kernel;\r\n",
        "sep=,\nMy timings\n\nnote,timing,time_us,params,op,dtype,mode,runtime,device\r"
        "\"two\nlines, \"\"quoted\"\"\",kernel, 7.5 "
        ",\"shape=8x8\",softmax,f16,inference,pytorch,t4",
        "device\truntime\tmode\tdtype\top\tparams\ttime_us\ttiming\n"
        "t4\tpytorch\t\tf16\tsoftmax\tshape=8x8\t7.5E+00\tkernel\n"}) {
    EXPECT_EQ(read(text), clean) << text;
  }
  EXPECT_THAT(Graphcost("evaluate", {scratch_.Write("rows.csv", "device,op\nt4,softmax\n")}).err,
              HasSubstr("no column 'runtime'"));
  EXPECT_THAT(
      Graphcost("evaluate", {scratch_.Write("rows.csv",
                                            "device;runtime;mode;dtype;op;params;time_us;timing\n"
                                            "t4;;;;softmax;shape=8x8;1.260;")})
          .err,
      HasSubstr("grouped digits"));
}

TEST_F(Calibration, TwentyNoisyRowsHelpADifferentGpu) {
  const std::string truth = Variant("a10", R"("clock_mhz": 1200, "memory_bandwidth_gb_s": 420)");
  const std::string unseen = Timings("a10", truth, 200, 0, 100);
  const double before = ErrorOn(unseen, "a10");
  for (unsigned seed = 0; seed < 5; ++seed) {
    const json reply =
        Reply("calibrate --device a10 -o", {profile_, Timings("a10", truth, 20, 0.07, seed)});
    EXPECT_LT(reply["after"]["total"]["mean_error"], reply["before"]["total"]["mean_error"]);
    EXPECT_LT(ErrorOn(unseen, profile_), 0.4 * before) << seed;
  }
}

TEST_F(Calibration, TwentyNoisyRowsDoNoHarmWhereTheProfileIsRight) {
  const std::string unseen = Timings("t4", "t4", 200, 0, 100);
  for (unsigned seed = 0; seed < 8; ++seed) {
    // One row is in the wrong unit.
    const std::string rows = scratch_.Write(
        "slip.csv", ReadFile(Timings("t4", "t4", 19, 0.1, seed)) +
                        "t4,cuda-libs,inference,f16,matmul,m=4096 n=4096 k=4096,3.5,kernel\n");
    Reply("calibrate --device t4 -o", {profile_, rows});
    EXPECT_LT(ErrorOn(unseen, profile_), 0.05) << seed;  // Half of the noise.
  }
}

TEST_F(Calibration, ARangeIsNarrowestWhereTimingsBackIt) {
  const std::string truth = Variant("a40", R"("clock_mhz": 1300)");
  Reply("calibrate --device a40 -o", {profile_, Timings("a40", truth, 300, 0.05, 1)});
  const double inside =
      Reply("evaluate --device",
            {profile_, Timings("a40", truth, 1000, 0.05, 2)})["total"]["within_range"];
  EXPECT_THAT(inside, ::testing::DoubleNear(0.9, 0.05));

  const std::string product = "op matmul m=512 n=512 k=512 --runtime cuda-libs --dtype f16";
  const json timed = Reply(product + " --device", {profile_});
  const json changed = Reply(product + " --set clock=2x --device", {profile_});
  const json untimed = Reply("op softmax shape=8x8 --runtime tensorflow --device", {profile_});
  EXPECT_THAT(timed.at("range_basis"), HasSubstr("this GPU"));
  EXPECT_THAT(changed.at("range_basis"), HasSubstr("other GPUs"));
  EXPECT_THAT(untimed.at("range_basis"), HasSubstr("no timings"));
  EXPECT_LT(Width(timed), Width(changed));
  EXPECT_LT(Width(timed), Width(untimed));
  EXPECT_THAT(Graphcost("op softmax shape=8x8 --device adreno-840").out, HasSubstr("calibrate"));
}

TEST_F(Calibration, AFitOfAnArchitectureCarriesToItsOtherGpus) {
  const std::filesystem::path folder = scratch_.path() / "devices";
  std::filesystem::copy("devices", folder, std::filesystem::copy_options::recursive);
  const auto slow = [&](const std::string& device, unsigned seed) {
    return Timings(device, Variant(device, R"("memory.dram_efficiency": 0.25)"), 60, 0.02, seed);
  };
  const std::string unseen = slow("rtx-6000-ada", 1);
  const json reply = Reply("fit --validate --only memory.dram_* --devices",
                           {folder, slow("l40s", 2), slow("l4", 3)});
  EXPECT_LT(reply["without_gpu"]["total"]["mean_error"], 0.04);
  EXPECT_GT(ErrorOn(unseen, "rtx-6000-ada"), 0.05);
  EXPECT_LT(Reply("evaluate --devices", {folder, unseen})["total"]["mean_error"], 0.04);
  EXPECT_EQ(ReadFile(folder / "architectures/hopper.json"),
            ReadFile("devices/architectures/hopper.json"));
}

TEST_F(Calibration, RefusesWhatItCannotFit) {
  const std::string rows = Timings("t4", "t4", 5, 0, 1);
  EXPECT_THAT(Graphcost("calibrate --device h200 -o", {profile_, rows}).err,
              HasSubstr("no row was timed on h200; the rows name t4"));
  EXPECT_THAT(Graphcost("calibrate --device t4 -o", {rows, rows}).err, HasSubstr("would replace"));
  EXPECT_THAT(Graphcost("calibrate --device t4 --only units -o", {profile_, rows}).err,
              HasSubstr("no constant that can be fitted is named 'units'"));
  EXPECT_THAT(Graphcost("calibrate --device t4 -o", {profile_, Timings("t4", "t4", 2, 0, 1)}).err,
              HasSubstr("a fit needs 3"));
  EXPECT_FALSE(std::filesystem::exists(profile_));
}

}  // namespace
}  // namespace graphcost::testing
