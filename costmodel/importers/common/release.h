#pragma once

#include <functional>
#include <string_view>

namespace graphcost {

// Told of each stretch of a file that an importer has passed, so that its pages can be dropped.
// The bytes must stay readable.
using ReleaseBytes = std::function<void(std::string_view)>;

}  // namespace graphcost
