#include "devices/overrides.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/error.h"
#include "base/suggest.h"
#include "devices/constants.h"

namespace graphcost {
namespace {

constexpr std::pair<std::string_view, std::string_view> kShortNames[] = {
    {"bandwidth", "memory_bandwidth_gb_s"},
    {"clock", "clock_mhz"},
    {"l2", "l2_mib"},
    {"memory", "memory_gib"},
    {"power", "power_limit_w"},
};

std::string Tidy(std::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

std::string FullName(std::string_view typed) {
  std::string name = Tidy(typed);
  std::ranges::replace(name, '-', '_');
  for (const auto& [short_name, full_name] : kShortNames) {
    if (name == short_name) return std::string(full_name);
  }
  return name;
}

RuntimeAdjustment ParseChange(std::string_view name, std::string_view typed) {
  std::string text = Tidy(typed);
  RuntimeAdjustment change{.scales = text.ends_with('x')};
  if (change.scales) text.pop_back();
  Require(absl::SimpleAtod(text, &change.value) && std::isfinite(change.value),
          "cannot set {} to {:?}; give a number such as 4000, or a factor such as 2x", name, typed);
  return change;
}

template <typename Profile>
void Apply(const RuntimeAdjustment& change, const Constant<Profile>& constant, Profile& profile) {
  const double value = change.value * (change.scales ? constant.get(profile) : 1);
  CheckValue(constant, value);
  constant.set(profile, value);
}

[[noreturn]] void FailUnknown(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& pair : kShortNames) names.push_back(pair.first);
  for (const auto& constant : DeviceConstants()) names.push_back(constant.name);
  for (const auto& constant : RuntimeConstants()) names.push_back(constant.name);
  const std::string hint = Suggest(name, names);
  Fail("cannot override the unknown constant {:?}{}", name,
       hint.empty() ? "; try bandwidth, clock, units, memory, l2 or power" : hint);
}

}  // namespace

void ApplyOverride(std::string_view name, std::string_view value, DeviceProfile& device) {
  const std::string full_name = FullName(name);
  if (const auto* constant = FindConstant(DeviceConstants(), full_name)) {
    Apply(ParseChange(full_name, value), *constant, device);
    std::erase(device.unverified, constant->name);
    return;
  }
  const auto* constant = FindConstant(RuntimeConstants(), full_name);
  if (constant == nullptr) FailUnknown(full_name);
  RuntimeAdjustment change = ParseChange(full_name, value);
  change.constant = constant - RuntimeConstants().data();
  device.runtime_adjustments.push_back(std::move(change));
}

void ApplyAdjustments(const DeviceProfile& device, RuntimeProfile& runtime) {
  for (const RuntimeAdjustment& change : device.runtime_adjustments) {
    if (Concerns(change, runtime.id)) Apply(change, RuntimeConstants()[change.constant], runtime);
  }
}

}  // namespace graphcost
