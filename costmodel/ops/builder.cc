#include "costmodel/ops/builder.h"

#include <algorithm>

#include "base/suggest.h"
#include "costmodel/ops/node_view.h"
#include "costmodel/ops/structure.h"

namespace graphcost {
namespace {

TensorId ConstantFrom(Graph& graph, const Attribute& attribute) {
  if (const auto* scalar = std::get_if<Scalar>(&attribute.value)) {
    return graph.AddConstant(scalar->is_real() ? DType::kF32 : DType::kI64, {}, {*scalar});
  }
  const auto* list = std::get_if<std::vector<Scalar>>(&attribute.value);
  Require(list != nullptr, "operand '{}' must be a number or a list of numbers", attribute.name);
  return graph.AddConstant(std::ranges::any_of(*list, &Scalar::is_real) ? DType::kF32 : DType::kI64,
                           {std::ssize(*list)}, *list);
}

void TakeOperandsFromAttributes(Graph& graph, NodeDraft& draft) {
  const std::span<const Operand> operands = draft.op->signature.operands();
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    const auto entry = std::ranges::find(draft.attributes, operands[slot].name, &Attribute::name);
    if (entry == draft.attributes.end() || (slot < draft.inputs.size() && draft.inputs[slot]))
      continue;
    draft.inputs.resize(std::max(draft.inputs.size(), slot + 1));
    draft.inputs[slot] = ConstantFrom(graph, *entry);
    draft.attributes.erase(entry);
  }
}

void CheckCounts(const NodeDraft& draft) {
  const Op& op = *draft.op;
  const size_t named = op.signature.operands().size();
  Require(op.signature.variadic() || draft.inputs.size() <= named,
          "it has {} operands, but {} takes at most {}", draft.inputs.size(), op.name, named);
  for (size_t slot = 0; slot < std::max(named, draft.inputs.size()); ++slot) {
    const bool present = slot < draft.inputs.size() && draft.inputs[slot];
    Require(present || op.signature[slot].optional, "operand '{}' is missing",
            op.signature[slot].name);
  }
  Require(!draft.outputs.empty(), "it has no result");
  Require(std::ssize(draft.outputs) <= op.results, "it has {} results, but {} gives at most {}",
          draft.outputs.size(), op.name, op.results);
  Require(draft.bodies.size() == ops::BodyCount(op), "it has {} bodies, but {} takes {}",
          draft.bodies.size(), op.name, ops::BodyCount(op));
}

[[noreturn]] void RefuseAttribute(const Op& op, std::string_view name) {
  const AttributeList fields = op.defaults().ToList();
  std::vector<std::string_view> known;
  for (const Attribute& field : fields) known.push_back(field.name);
  for (const Operand& operand : op.signature.operands()) {
    Require(operand.name != name, "operand '{}' is given twice, as an input and as an attribute",
            name);
    if (operand.kind == Operand::Kind::kHost) known.push_back(operand.name);
  }
  Fail("{} has no attribute '{}'{}", op.name, name, Suggest(name, known));
}

}  // namespace

NodeId AppendDraft(Graph& graph, NodeDraft draft, BlockId block, SpareAttributes spare) {
  TakeOperandsFromAttributes(graph, draft);
  while (!draft.inputs.empty() && !draft.inputs.back()) draft.inputs.pop_back();
  // Ops describe their work by their first result, and variadic ones by all, so those always exist.
  for (TensorId& output : draft.outputs) {
    if (!output) output = graph.AddTensor();
    if (draft.op->results != kAnyNumber) break;
  }
  while (!draft.outputs.empty() && !draft.outputs.back()) draft.outputs.pop_back();
  CheckCounts(draft);
  const Attributes* attributes = draft.op->defaults().With(draft.attributes, graph.arena());
  if (spare == SpareAttributes::kRefuse && !draft.attributes.empty())
    RefuseAttribute(*draft.op, draft.attributes.front().name);
  for (const TensorId output : draft.outputs) {
    Require(!output || (!graph[output].producer && !graph[output].stored()),
            "its result '{}' is defined twice", output ? graph[output].name : "");
  }
  return graph.Append({.op = draft.op,
                       .attributes = attributes,
                       .inputs = draft.inputs,
                       .outputs = draft.outputs,
                       .after = draft.after,
                       .bodies = draft.bodies,
                       .origin = draft.origin},
                      block);
}

TensorId Emit(Graph& graph, NodeId before, const Op& op, absl::Span<const TensorId> inputs,
              const Origin& origin, const Attributes* attributes) {
  const TensorId result = graph.AddTensor();
  const NodeSpec spec{.op = &op,
                      .attributes = attributes != nullptr ? attributes : &op.defaults(),
                      .inputs = inputs,
                      .outputs = {&result, 1},
                      .origin = origin};
  Inference inference(graph, spec);
  op.infer(inference);
  graph.InsertBefore(before, spec);
  return result;
}

std::string Describe(const Node& node) {
  const std::string_view op = node.Is(ops::kUnknown)
                                  ? std::string_view(node.As<ops::UnknownAttributes>().type)
                                  : node.op->name;
  return fmt::format("node '{}' ({})", node.name(), op);
}

}  // namespace graphcost
