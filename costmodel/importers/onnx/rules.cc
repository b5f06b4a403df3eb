#include "costmodel/importers/onnx/rules.h"

#include <algorithm>
#include <charconv>

#include "absl/container/flat_hash_map.h"
#include "base/error.h"
#include "costmodel/importers/onnx/tensors.h"
#include "costmodel/ops/registry.h"

namespace graphcost::onnx {
namespace {

using Index =
    absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::vector<const Rule*>>;

Index MakeIndex() {
  Index index;
  for (const Rule& rule : StandardRules()) index[{"", rule.type}].push_back(&rule);
  for (const Rule& rule : PreviewRules()) index[{"ai.onnx.preview", rule.type}].push_back(&rule);
  for (const Rule& rule : RuntimeRules()) {
    index[{"com.microsoft", rule.type}].push_back(&rule);
    // ONNX Runtime writes a few of its own into the standard domain.
    if (rule.type == "SimplifiedLayerNormalization") index[{"", rule.type}].push_back(&rule);
  }
  return index;
}

// Takes what precedes the first `separator` off the front of `text`, and the separator.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

Attribute::Value ParseValue(std::string_view text) {
  int64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec == std::errc()) {
    return Scalar::Int(number);
  }
  return std::string(text);
}

bool Holds(std::string_view condition, const Call& call) {
  if (condition.empty()) return true;
  const Attribute::Value* value = call.Find(TakeUntil(condition, '='));
  return value != nullptr && *value == ParseValue(condition);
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

// ONNX gives element types as numbers, with 0 for "not stated".
void NameElementTypes(AttributeList& attributes) {
  const auto is_type = [](const Attribute& attribute) {
    return (attribute.name == "to" || attribute.name.ends_with("dtype")) &&
           std::holds_alternative<Scalar>(attribute.value);
  };
  std::erase_if(attributes, [&](const Attribute& attribute) {
    return is_type(attribute) && !std::get<Scalar>(attribute.value).truth();
  });
  for (Attribute& attribute : attributes) {
    if (!is_type(attribute)) continue;
    attribute.value = std::string(NameOf(DTypeOf(std::get<Scalar>(attribute.value).integer())));
  }
}

}  // namespace

const Rule* FindRule(std::string_view domain, std::string_view type, int64_t opset,
                     const Call& call) {
  static const Index index = MakeIndex();
  const auto found = index.find(std::pair(domain, type));
  if (found == index.end()) return nullptr;
  for (const Rule* rule : found->second) {
    if (opset <= rule->until && Holds(rule->when, call)) return rule->op.empty() ? nullptr : rule;
  }
  return nullptr;
}

void Apply(const Rule& rule, Call& call) {
  call.draft.op = &ops::Get(rule.op);
  EditAttributes(rule.attributes, call);
  NameElementTypes(call.draft.attributes);
  if (!rule.operands.empty()) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::vector<TensorId> operands;
    for (const char digit : rule.operands) {
      operands.push_back(call.in(kDigits.find(digit)));
    }
    call.draft.inputs = std::move(operands);
  }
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

}  // namespace graphcost::onnx
