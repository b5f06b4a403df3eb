#pragma once

#include <string_view>

namespace graphcost {

// Refuses text that is not JSON, with the line and column. Protobuf's parser gives neither.
void RequireJsonSyntax(std::string_view text);

}  // namespace graphcost
