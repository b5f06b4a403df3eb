#include "costmodel/importers/common/call.h"

#include <algorithm>

#include "base/error.h"
#include "costmodel/ops/fusion.h"
#include "costmodel/ops/registry.h"
#include "costmodel/ops/structure.h"

namespace graphcost {

const Attribute::Value* Call::Find(std::string_view name) const {
  const auto found = std::ranges::find(draft.attributes, name, &Attribute::name);
  return found != draft.attributes.end() ? &found->value : nullptr;
}

Scalar Call::Number(std::string_view name) const {
  const auto* number = std::get_if<Scalar>(Find(name));
  if (number == nullptr) Fail("attribute '{}' must be a number", name);
  return *number;
}

std::string Call::Text(std::string_view name) const {
  const auto* text = std::get_if<std::string>(Find(name));
  return text != nullptr ? *text : "";
}

Ints Call::List(std::string_view name) const {
  Ints list;
  if (const auto* numbers = std::get_if<std::vector<Scalar>>(Find(name))) {
    for (const Scalar number : *numbers) list.push_back(number.integer());
  }
  return list;
}

void Call::Set(Attribute attribute) {
  std::erase_if(draft.attributes, [&](const Attribute& old) { return old.name == attribute.name; });
  draft.attributes.push_back(std::move(attribute));
}

void Call::Default(std::string_view name, Attribute::Value value) {
  if (Find(name) == nullptr) draft.attributes.push_back({std::string(name), std::move(value)});
}

TensorId Call::Emit(std::string_view op, std::vector<TensorId> operands, AttributeList attributes,
                    std::vector<TensorId> results) {
  emitted_.push_back(AppendDraft(graph_,
                                 {.op = &ops::Get(op),
                                  .inputs = std::move(operands),
                                  .outputs = std::move(results),
                                  .attributes = std::move(attributes),
                                  .after = draft.after,
                                  .origin = draft.origin},
                                 block_));
  return graph_[emitted_.back()].output();
}

TensorId Call::EmitOwn(std::vector<TensorId> operands, std::vector<TensorId> results) {
  return Emit(draft.op->name, std::move(operands), draft.attributes, std::move(results));
}

TensorId Call::Sum(std::vector<TensorId> addends, TensorId result) {
  addends.erase(std::remove(addends.begin() + 1, addends.end(), TensorId()), addends.end());
  TensorId sum = addends.front();
  for (size_t i = 1; i < addends.size(); ++i) {
    sum = Emit("add", {sum, addends[i]}, {}, {i + 1 == addends.size() ? result : TensorId()});
  }
  return sum;
}

void Call::FinishUnknown() {
  draft.op = &ops::kUnknown;
  draft.attributes = {{"type", std::string(draft.origin.source_op)}};
  if (draft.outputs.empty()) draft.outputs.emplace_back();
  Finish();
}

void Call::Fuse() {
  if (emitted_.size() < 2) return;
  std::vector<TensorId> results;
  for (const TensorId result : draft.outputs) {
    if (result && graph_[result].producer >= emitted_.front()) results.push_back(result);
  }
  const NodeId fusion = ops::Fuse(graph_, emitted_, emitted_.back(), "", results);
  graph_.EditOrigin(fusion) = draft.origin;
  emitted_ = {fusion};
}

std::vector<TensorId> Call::Temporaries(size_t count) {
  std::vector<TensorId> tensors(count);
  for (TensorId& tensor : tensors) tensor = graph_.AddTensor();
  return tensors;
}

Attribute IntAttribute(std::string name, int64_t value) {
  return {std::move(name), Scalar::Int(value)};
}

Attribute ListAttribute(std::string name, absl::Span<const int64_t> values) {
  std::vector<Scalar> list;
  for (const int64_t value : values) list.push_back(Scalar::Int(value));
  return {std::move(name), std::move(list)};
}

}  // namespace graphcost
