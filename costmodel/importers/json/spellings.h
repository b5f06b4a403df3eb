#pragma once

#include <array>
#include <string_view>

namespace graphcost {

// How the format spells Placement, in the enum's order. The first is the default.
inline constexpr std::array<std::string_view, 4> kPlacementNames = {"unplaced", "gpu", "cpu",
                                                                    "other"};

}  // namespace graphcost
