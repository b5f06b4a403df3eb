#pragma once

#include <array>
#include <string_view>

namespace graphcost {

// How the format spells Phase and Placement, in the enums' order. The first is the default.
inline constexpr std::array<std::string_view, 3> kPhaseNames = {"forward", "backward", "update"};
inline constexpr std::array<std::string_view, 4> kPlacementNames = {"unplaced", "gpu", "cpu",
                                                                    "other"};

}  // namespace graphcost
