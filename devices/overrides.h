#pragma once

#include <string_view>

#include "devices/profile.h"

namespace graphcost {

// Sets one constant to a value ("4000") or scales it ("2x"). A runtime's constant is changed for
// every runtime on this device. Call Derive() after the last one.
void ApplyOverride(std::string_view name, std::string_view value, DeviceProfile& device);

// Makes the changes that `device` asks of this runtime.
void ApplyAdjustments(const DeviceProfile& device, RuntimeProfile& runtime);

inline bool Concerns(const RuntimeAdjustment& adjustment, std::string_view runtime) {
  return adjustment.runtime.empty() || adjustment.runtime == runtime;
}

}  // namespace graphcost
