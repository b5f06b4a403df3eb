#pragma once

#include <span>
#include <string_view>

#include "devices/profile.h"
#include "graphcost/v1/device.pb.h"

namespace graphcost {

// Checks `child`, and lays it over `merged`, which holds all that it extends.
void Overlay(const v1::Device& child, v1::Device& merged);
void Overlay(const v1::RuntimeCosts& child, v1::RuntimeCosts& merged);

// From whichever origin has it. Null if none does.
const double* ValueOf(const v1::Constants& constants, std::string_view name);

// Each replaces any that is for the same runtime and work.
void WriteSpreads(std::span<const Spread> spreads,
                  google::protobuf::RepeatedPtrField<v1::Spread>& out);

// Gives a constant this value, in place of any that it had from another origin.
void Assume(std::string_view name, double value, v1::Constants& constants);

// The plain struct of a merged message. Fails if anything is missing.
DeviceProfile ToProfile(const v1::Device& merged);
RuntimeProfile ToProfile(const v1::RuntimeCosts& merged);

}  // namespace graphcost
