#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "costmodel/graph/graph.h"
#include "costmodel/ops/builder.h"

namespace graphcost {

// One node of the file on its way into the graph, as one op or as several.
class Call {
 public:
  Call(Graph& graph, BlockId block) : graph_(graph), block_(block) {}

  // The node's operands, results and attributes, and the op of its rule.
  NodeDraft draft;

  Graph& graph() { return graph_; }
  // "None" for one that the node skips.
  TensorId in(size_t slot) const {
    return slot < draft.inputs.size() ? draft.inputs[slot] : TensorId();
  }
  TensorId out(size_t index = 0) const {
    return index < draft.outputs.size() ? draft.outputs[index] : TensorId();
  }

  const Attribute::Value* Find(std::string_view name) const;
  Scalar Number(std::string_view name) const;  // Of an attribute that must be there.
  int64_t Int(std::string_view name) const { return Number(name).integer(); }
  int64_t Int(std::string_view name, int64_t fallback) const {
    return Find(name) != nullptr ? Int(name) : fallback;
  }
  std::string Text(std::string_view name) const;  // Empty if it is not there.
  Ints List(std::string_view name) const;         // Empty if it is not there.
  // Gives an attribute a value, unless it has one.
  void Default(std::string_view name, Attribute::Value value);
  void Set(Attribute attribute);

  // Appends an op and returns its first result, which is new unless `results` names it.
  TensorId Emit(std::string_view op, std::vector<TensorId> operands, AttributeList attributes = {},
                std::vector<TensorId> results = {{}});
  // Appends the draft's op with the node's attributes.
  TensorId EmitOwn(std::vector<TensorId> operands, std::vector<TensorId> results = {{}});
  // Appends the draft as it stands.
  void Finish() { emitted_.push_back(AppendDraft(graph_, std::move(draft), block_)); }
  // Appends the draft as an op that is not covered, under its name in the file.
  void FinishUnknown();
  // Emits the sum of those addends that are not "none", the first of which must be there.
  TensorId Sum(std::vector<TensorId> addends, TensorId result = {});
  // Fuse makes one kernel of the ops emitted since StartKernel, or else of all.
  void StartKernel() { emitted_.clear(); }
  void Fuse();

  // Fresh tensors for the results of an op that has several.
  std::vector<TensorId> Temporaries(size_t count);

 private:
  Graph& graph_;
  BlockId block_;
  std::vector<NodeId> emitted_;
};

Attribute IntAttribute(std::string name, int64_t value);
Attribute ListAttribute(std::string name, absl::Span<const int64_t> values);

}  // namespace graphcost
