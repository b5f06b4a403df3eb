#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "costmodel/importers/common/rule.h"

namespace graphcost::onnx {

constexpr Rule Until(int64_t opset, Rule rule) {
  rule.until = opset;
  return rule;
}

std::span<const Rule> StandardRules();
std::span<const Rule> PreviewRules();
std::span<const Rule> RuntimeRules();  // ONNX Runtime's, in the domain com.microsoft.

// Null for an op that is not covered.
const Rule* FindRule(std::string_view domain, std::string_view type, int64_t opset,
                     const Call& call);
void Apply(const Rule& rule, Call& call);

}  // namespace graphcost::onnx
