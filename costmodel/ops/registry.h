#pragma once

#include <span>
#include <string_view>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

// Sorted by name.
std::span<const Op* const> All();
// Null when there is none.
const Op* Find(std::string_view name);
// Refuses an unknown name, with a suggestion.
const Op& Get(std::string_view name);

}  // namespace graphcost::ops
