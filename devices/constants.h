#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "devices/profile.h"

namespace graphcost {

enum class ConstantRole : uint8_t {
  kDatasheet,  // Describes one GPU.
  kFact,       // Known of an architecture or a runtime.
  kFitted,     // Calibration may move it within its bounds.
};

// A number of a profile that files and overrides can name.
template <typename Profile>
struct Constant {
  std::string_view name;
  ConstantRole role;
  double low;
  double high;
  bool whole;
  double (*get)(const Profile&);
  void (*set)(Profile&, double);  // For a device, call Derive() after the last one.
};

std::span<const Constant<DeviceProfile>> DeviceConstants();
std::span<const Constant<RuntimeProfile>> RuntimeConstants();

// Null when there is none.
template <typename Profile>
const Constant<Profile>* FindConstant(std::span<const Constant<Profile>> table,
                                      std::string_view name) {
  for (const Constant<Profile>& constant : table) {
    if (constant.name == name) return &constant;
  }
  return nullptr;
}

// Fails, naming the constant and its bounds, unless it can take `value`.
template <typename Profile>
void CheckValue(const Constant<Profile>& constant, double value);

}  // namespace graphcost
