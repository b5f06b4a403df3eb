#include "costmodel/importers/onnx/rules.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "costmodel/importers/onnx/tensors.h"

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
  Prepare(rule, call);
  NameElementTypes(call.draft.attributes);
  Write(rule, call);
}

}  // namespace graphcost::onnx
