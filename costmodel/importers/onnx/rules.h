#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "costmodel/importers/onnx/call.h"

namespace graphcost::onnx {

// How one of ONNX's ops is written with the graph's. A node follows the first rule that it meets.
struct Rule {
  std::string_view type;
  std::string_view op;  // Empty for a form that is not covered.
  // Steps such as "transA>transpose_a", which renames an attribute, and "axis=1", a default.
  std::string_view attributes;
  // For each of the op's operands, the node's input as a hex digit, or '-' for none.
  std::string_view operands;
  // Writes the node, if appending the op is not enough.
  void (*write)(Call& call) = nullptr;

  // Conditions: the last opset that the rule is for, and an attribute's value, as in "fmod=1".
  int64_t until = INT64_MAX;
  std::string_view when;
};

constexpr Rule Until(int64_t opset, Rule rule) {
  rule.until = opset;
  return rule;
}

constexpr Rule When(std::string_view condition, Rule rule) {
  rule.when = condition;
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
