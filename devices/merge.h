#pragma once

#include <span>
#include <string_view>

#include "devices/profile.h"
#include "graphcost/v1/device.pb.h"

namespace graphcost {

// Checks `child`, and lays it over `merged`, which holds all that it extends.
void Overlay(const v1::Device& child, v1::Device& merged);
void Overlay(const v1::RuntimeCosts& child, v1::RuntimeCosts& merged);

// Gives a constant this value, in place of any that it had from another origin.
void Assume(std::string_view name, double value, v1::Constants& constants);

// The plain struct of a merged message. Fails if anything is missing.
DeviceProfile ToProfile(const v1::Device& merged);
RuntimeProfile ToProfile(const v1::RuntimeCosts& merged);

}  // namespace graphcost
