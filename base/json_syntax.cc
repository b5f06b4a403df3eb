#include "base/json_syntax.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace graphcost {

void RequireJsonSyntax(std::string_view text) {
  try {
    const auto keep_nothing = [](int, nlohmann::json::parse_event_t, nlohmann::json&) {
      return false;
    };
    [[maybe_unused]] const auto discarded = nlohmann::json::parse(text, keep_nothing);
  } catch (const nlohmann::json::exception& error) {
    constexpr size_t kLongestMessage = 240;
    const std::string_view message = error.what();
    Fail("it is not valid JSON: {}", message.substr(message.find("] ") + 2, kLongestMessage));
  }
}

}  // namespace graphcost
