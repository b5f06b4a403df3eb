#include "client/cli/report/units.h"

#include <fmt/core.h>

#include <array>
#include <span>

namespace graphcost::cli {
namespace {

constexpr std::array<std::string_view, 7> kMetric = {"", "k", "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> kBinary = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

std::string ThreeDigits(double value) {
  if (value == 0) return "0";
  if (value < 0.1 || value >= 1e6) return fmt::format("{:.3g}", value);
  return fmt::format("{:.{}f}", value, value < 0.9995 ? 3 : value < 9.995 ? 2 : value < 99.95);
}

std::string Scaled(double value, double step, std::span<const std::string_view> prefixes,
                   std::string_view unit) {
  size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= step;
  const std::string number = prefix == 0 ? fmt::format("{:.3g}", value) : ThreeDigits(value);
  return fmt::format("{} {}{}", number, prefixes[prefix], unit);
}

}  // namespace

std::string Duration(double microseconds) {
  if (microseconds < 999.5) return ThreeDigits(microseconds) + " µs";
  if (microseconds < 999.5e3) return ThreeDigits(microseconds / 1e3) + " ms";
  if (microseconds < 999.5e6) return ThreeDigits(microseconds / 1e6) + " s";
  return ThreeDigits(microseconds / 3600e6) + " h";
}

std::string Bytes(double bytes) { return Scaled(bytes, 1024, kBinary, "B"); }

std::string Count(double count) {
  return count < 1e4 ? Grouped(count) : Scaled(count, 1000, kMetric, "");
}

std::string Metric(double value, std::string_view unit) {
  return Scaled(value, 1000, kMetric, unit);
}

std::string Percent(double fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * fraction, fraction > 0 && fraction < 0.0995 ? 1 : 0);
}

std::string Grouped(double number) {
  if (number < 99.95 && number != static_cast<int>(number)) return ThreeDigits(number);
  std::string digits = fmt::format("{:.0f}", number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string Counted(double count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", Count(count), count == 1 ? one : many);
}

}  // namespace graphcost::cli
