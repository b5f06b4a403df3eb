#pragma once

#include <string_view>
#include <vector>

#include "costmodel/graph/graph.h"
#include "costmodel/ops/op.h"

namespace graphcost {

// A node as a file states it.
struct NodeDraft {
  const Op* op = nullptr;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  // An entry with the name of an operand that `inputs` skips becomes that operand, as a constant.
  AttributeList attributes;
  std::vector<TensorId> after;
  std::vector<BlockId> bodies;
  Origin origin;
};

// What to do with an attribute that the op does not have. Other tools' files hold many that cost
// nothing, such as epsilons. In a graph that a person wrote, one is a mistake.
enum class SpareAttributes : uint8_t { kIgnore, kRefuse };

// Checks the numbers of operands, results and bodies against the op, and appends the node. Every
// node that comes from outside enters a graph here.
NodeId AppendDraft(Graph& graph, NodeDraft draft, BlockId block = Graph::kMain,
                   SpareAttributes spare = SpareAttributes::kIgnore);

// For rewrites of a bound graph: inserts a node with one new result, infers its type, and returns
// it.
TensorId Emit(Graph& graph, NodeId before, const Op& op, absl::Span<const TensorId> inputs,
              const Origin& origin, const Attributes* attributes = nullptr);

// As in "node 'block1/conv' (conv)", for messages.
std::string Describe(const Node& node);

}  // namespace graphcost
