#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "graphcost/v1/device.pb.h"

namespace graphcost {

inline constexpr int kProfileFormatVersion = 1;

// Parses JSON into a v1::Device or a v1::RuntimeCosts. Its constants are not checked yet.
template <typename Message>
Message ParseProfile(std::string_view json);

// The same from a file, which names a profile that has no id.
template <typename Message>
Message ReadProfile(const std::filesystem::path& path);

void CheckFormatVersion(double version);

}  // namespace graphcost
