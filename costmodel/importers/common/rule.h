#pragma once

#include <cstdint>
#include <string_view>

#include "costmodel/importers/common/call.h"

namespace graphcost {

// How one of a format's ops is written with the graph's. A node follows the first rule that it
// meets.
struct Rule {
  std::string_view type;
  std::string_view op;  // Empty for a form that is not covered.
  // Steps such as "transA>transpose_a", which renames an attribute, and "axis=1", a default.
  std::string_view attributes;
  // For each of the op's operands, the node's input as a hex digit, or '-' for none.
  std::string_view operands;
  // Writes the node, if appending the op is not enough.
  void (*write)(Call& call) = nullptr;

  // Conditions: the last version of the format that the rule is for, and an attribute's value, as
  // in "fmod=1".
  int64_t until = INT64_MAX;
  std::string_view when;
};

constexpr Rule When(std::string_view condition, Rule rule) {
  rule.when = condition;
  return rule;
}

bool Holds(std::string_view condition, const Call& call);
// Gives the draft the rule's op, attributes and operands.
void Prepare(const Rule& rule, Call& call);
// Writes a draft that is prepared.
void Write(const Rule& rule, Call& call);

// Takes what precedes the first `separator` off the front of `text`, and the separator.
std::string_view TakeUntil(std::string_view& text, char separator);

}  // namespace graphcost
