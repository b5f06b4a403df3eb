#include "costmodel/importers/common/rule.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "costmodel/ops/registry.h"

namespace graphcost {
namespace {

Attribute::Value ParseValue(std::string_view text) {
  int64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec == std::errc()) {
    return Scalar::Int(number);
  }
  return std::string(text);
}

void EditAttributes(std::string_view steps, Call& call) {
  while (!steps.empty()) {
    std::string_view step = TakeUntil(steps, ' ');
    const bool renames = step.find('>') != std::string_view::npos;
    const std::string_view name = TakeUntil(step, renames ? '>' : '=');
    if (!renames) call.Default(name, ParseValue(step));
    for (Attribute& attribute : call.draft.attributes) {
      if (renames && attribute.name == name) attribute.name = step;
    }
  }
}

}  // namespace

std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

bool Holds(std::string_view condition, const Call& call) {
  if (condition.empty()) return true;
  const Attribute::Value* value = call.Find(TakeUntil(condition, '='));
  return value != nullptr && *value == ParseValue(condition);
}

void Prepare(const Rule& rule, Call& call) {
  call.draft.op = &ops::Get(rule.op);
  EditAttributes(rule.attributes, call);
  if (!rule.operands.empty()) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::vector<TensorId> operands;
    for (const char digit : rule.operands) {
      operands.push_back(call.in(kDigits.find(digit)));
    }
    call.draft.inputs = std::move(operands);
  }
}

void Write(const Rule& rule, Call& call) {
  if (rule.write == nullptr) return call.Finish();
  const absl::InlinedVector<TensorId, 4> results(call.draft.outputs.begin(),
                                                 call.draft.outputs.end());
  Require(!results.empty(), "it has no result");
  rule.write(call);
  for (const TensorId result : results) {
    if (result && !call.graph()[result].producer)
      Fail("it has no result such as '{}'", call.graph()[result].name);
  }
}

}  // namespace graphcost
