#pragma once

#include <span>
#include <string>
#include <string_view>

namespace graphcost {

// The end of a message about an unknown name: "; did you mean 'batch'?" when one of `known` is
// close to `typed`, else "; choose from a, b, c" when they are few, else nothing.
std::string Suggest(std::string_view typed, std::span<const std::string_view> known);

}  // namespace graphcost
