#include "client/cli/quantities.h"

#include <charconv>
#include <cmath>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/error.h"

namespace graphcost::cli {
namespace {

struct Unit {
  const char* name;
  double size;
};

double Parse(std::string text, std::initializer_list<Unit> units, std::string_view expected) {
  absl::StripAsciiWhitespace(&text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  for (const auto& [name, size] : units) {
    if (error == std::errc() && std::isfinite(number * size) && number >= 0 &&
        absl::EqualsIgnoreCase(absl::StripLeadingAsciiWhitespace(end), name))
      return number * size;
  }
  Fail("expected {}", expected);
}

}  // namespace

double ParseNumber(const std::string& text) {
  return Parse(text, {{"", 1}}, "a plain number such as 0.35");
}

double ParseMicroseconds(const std::string& text) {
  return Parse(text, {{"us", 1}, {"µs", 1}, {"μs", 1}, {"ms", 1e3}, {"s", 1e6}},
               "a time such as 2.5ms, in us, ms or s");
}

double ParseBytes(const std::string& text) {
  return Parse(text,
               {{"B", 1},
                {"kB", 1e3},
                {"MB", 1e6},
                {"GB", 1e9},
                {"TB", 1e12},
                {"KiB", 0x1p10},
                {"MiB", 0x1p20},
                {"GiB", 0x1p30},
                {"TiB", 0x1p40}},
               "a size such as 1.5GiB, in B, kB, MB, GB, TB, KiB, MiB, GiB or TiB");
}

double ParseFraction(const std::string& text) {
  return Parse(text, {{"%", 0.01}}, "a percentage such as 5%");
}

}  // namespace graphcost::cli
