#include "base/suggest.h"

#include <gtest/gtest.h>

#include <vector>

namespace graphcost {
namespace {

constexpr std::string_view kNames[] = {"batch", "seq", "past"};

TEST(Suggest, NamesTheClosestSpelling) {
  EXPECT_EQ(Suggest("bacth", kNames), "; did you mean 'batch'?");
  EXPECT_EQ(Suggest("SEQ", kNames), "; did you mean 'seq'?");
}

TEST(Suggest, ListsAFewNamesWhenNoneIsClose) {
  EXPECT_EQ(Suggest("height", kNames), "; choose from batch, seq, past");
}

TEST(Suggest, SaysNothingOfManyDistantNames) {
  EXPECT_EQ(Suggest("height", std::vector<std::string_view>(100, "batch")), "");
}

}  // namespace
}  // namespace graphcost
