#pragma once

#include <span>
#include <string_view>

#include "costmodel/importers/common/rule.h"

// How TensorFlow's ops are written with the graph's. Attributes keep TensorFlow's names. An element
// type is the name of a DType, and a list of strings is joined by commas.

namespace graphcost::tensorflow {

std::span<const Rule> Rules();
// Null for an op that is not covered.
const Rule* FindRule(std::string_view type, const Call& call);

}  // namespace graphcost::tensorflow
