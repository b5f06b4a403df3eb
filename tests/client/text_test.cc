// Replies as text: JSON, reports and their parts.

#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>

#include "base/text.h"
#include "client/cli/report/report.h"
#include "client/cli/report/units.h"
#include "proto/json.h"

namespace graphcost::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string RandomText(std::mt19937& random) {
  static constexpr const char* kPieces[] = {"a",  " ", "\"", "\\",    "\x1b",
                                            "\n", "é", "模", "\u0085"};
  std::string text;
  for (unsigned size = random() % 60; size > 0; --size) text += kPieces[random() % 9];
  return text;
}

TEST(Json, ProtobufReadsBackWhatWasWritten) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    v1::Graph graph;
    v1::Tensor& tensor = *graph.add_constants();
    tensor.add_shape()->set_null_value({});
    tensor.add_shape()->set_string_value(RandomText(random));
    for (const int64_t value : {INT64_MIN, INT64_MAX, int64_t{1} << round}) tensor.add_ints(value);
    for (const double value : {HUGE_VAL, -0.1, std::ldexp(random(), round * 2 - 50)}) {
      tensor.add_reals(value);
    }
    auto& attributes = *graph.add_nodes()->mutable_attributes()->mutable_fields();
    attributes[RandomText(random)].mutable_list_value()->add_values()->set_number_value(0);
    attributes["flag"].set_bool_value(false);
    for (const ZeroValues zeros : {ZeroValues::kOmit, ZeroValues::kWrite}) {
      const std::string text = ToJson(graph, zeros);
      v1::Graph read;
      ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(text, &read).ok()) << text;
      EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(read, graph)) << text;
    }
  }
}

TEST(Json, SortsMapsAndGivesEachElementALine) {
  v1::Comparison comparison;
  v1::ComparisonRow& row = *comparison.add_rows();
  for (const char* name : {"c", "a", "b"}) (*row.mutable_dims())[name] = 4e17;
  comparison.add_rows()->set_time_us(0.1);
  EXPECT_EQ(ToJson(comparison, ZeroValues::kOmit), R"({
  "rows": [
    {"dims": {"a": 400000000000000000, "b": 400000000000000000, "c": 400000000000000000}},
    {"time_us": 0.1}
  ]
}
)");
}

TEST(Text, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("é模\x1b[0m\xff\xc2\x9b"), "é模\\x1b[0m\\xff\\xc2\\x9b");
  EXPECT_EQ(Printable("a\u200eb"), "a\\xe2\\x80\\x8eb");
  EXPECT_EQ(Printable("e\u0301"), "e\u0301");
  EXPECT_EQ(AsUtf8("é\n\xed\xa0\x80\xf5\x80\x80\x80"), "é\n\\xed\\xa0\\x80\\xf5\\x80\\x80\\x80");
  EXPECT_EQ(WidthOf("e\u0301模"), 3);
  EXPECT_EQ(Elide("encoder/layer.11/query", 13), "enco…11/query");
  EXPECT_THAT(Wrap("one two three abcdefghi", 7), ElementsAre("one two", "three", "abcdefg", "hi"));
}

TEST(Units, KeepThreeDigitsAcrossTheirBoundaries) {
  EXPECT_EQ(Duration(999.4), "999 µs");
  EXPECT_EQ(Duration(999.6), "1.00 ms");
  EXPECT_EQ(Duration(99.96e6), "100 s");
  EXPECT_EQ(Bytes(12), "12 B");
  EXPECT_EQ(Bytes(80.0 * (1 << 30)), "80.0 GiB");
  EXPECT_EQ(Count(4089184256), "4.09 G");
  EXPECT_EQ(Grouped(1234567.8), "1,234,568");
  EXPECT_EQ(Grouped(0.25), "0.250");
  EXPECT_EQ(Percent(0.0123), "1.2%");
}

TEST(Report, AnyEstimateFitsAScreen) {
  std::mt19937 random(2);
  const auto magnitude = [&] { return std::ldexp(1.3, static_cast<int>(random() % 50)); };
  for (int round = 0; round < 100; ++round) {
    v1::Estimate estimate;
    estimate.set_model(RandomText(random));
    estimate.set_device_name(RandomText(random));
    estimate.mutable_total()->set_time_us(magnitude());
    estimate.mutable_total()->set_samples_per_s(magnitude());
    estimate.mutable_memory()->set_capacity_bytes(magnitude());
    for (unsigned i = random() % 30; i > 0; --i) {
      v1::KernelEstimate& kernel = *estimate.add_kernels();
      kernel.set_kind(RandomText(random));
      kernel.add_nodes(RandomText(random));
      kernel.set_time_us(magnitude());
      estimate.add_limits()->set_time_us(magnitude());
      if (i % 3 == 0) estimate.add_warnings(RandomText(random));
    }
    std::istringstream lines(Report(estimate, {}));
    int count = 0;
    for (std::string line; std::getline(lines, line); ++count) {
      EXPECT_EQ(Printable(line), line);
      EXPECT_LE(WidthOf(line), 80) << line;
    }
    EXPECT_LT(count, 24) << lines.str();
  }
}

TEST(Report, ShowsComponentsAndColourOnlyWhenAsked) {
  v1::Estimate estimate;
  estimate.add_kernels()->add_components()->add_nodes("the_member");
  EXPECT_THAT(Report(estimate, {}), Not(HasSubstr("the_member")));
  EXPECT_THAT(Report(estimate, {.components = true}), HasSubstr("the_member"));
  EXPECT_THAT(Report(estimate, {}), Not(HasSubstr("\x1b")));
  EXPECT_THAT(Report(estimate, {.colour = true}), HasSubstr("\x1b[1m"));
}

}  // namespace
}  // namespace graphcost::cli
