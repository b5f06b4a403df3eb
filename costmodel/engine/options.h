#pragma once

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "costmodel/stages/target.h"

namespace graphcost {

namespace v1 {
class RuntimeOptions;
}

// Refuses values out of range, and options that do not go together.
RuntimeOptions OptionsFrom(const v1::RuntimeOptions& request);

// Which choice `text` names, in any letter case. Empty text means the first.
size_t IndexOfChoice(std::string_view option, const std::string& text,
                     absl::Span<const std::string_view> choices);

}  // namespace graphcost
