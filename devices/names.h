#pragma once

#include <span>
#include <string>
#include <string_view>

namespace graphcost {

// Lower case, with a hyphen for each run of anything but letters and digits.
std::string ToId(std::string_view text);

// The one of `ids` that `typed` is short for. A short form keeps some of an id's words, in order,
// in any case and with any separators. Without a core count it means Apple's full part.
std::string_view ExpandShortForm(std::string_view typed, std::span<const std::string_view> ids);

}  // namespace graphcost
