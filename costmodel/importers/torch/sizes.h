#pragma once

#include <map>
#include <string>
#include <string_view>

#include "costmodel/graph/graph.h"
#include "costmodel/importers/torch/program.h"

namespace graphcost::torch {

struct Expression;

// Writes sympy's expressions as shape arithmetic, each once, for binding to evaluate.
class Sizes {
 public:
  // Among the caller's inputs, an open first axis becomes `batch`.
  Sizes(Graph& graph, const Terms& inputs);

  // For a branch, which sees the sizes written so far and keeps its own to itself.
  Sizes Inside(BlockId block) const;

  const Declaration* Declare(const Variable& variable);
  // Notes the symbols that this tensor's shape is the first to show.
  void Learn(const Variable& variable, TensorId tensor);
  // The same for a symbol that is the number in a tensor.
  void Learn(const Term& term, TensorId number);

  // Of a term that is a number or an expression: a scalar, and a list of i64.
  TensorId Number(const Term& term);
  TensorId List(const Terms& terms);

 private:
  template <typename T>
  using Map = std::map<std::string, T, std::less<>>;

  // As Declaration spells a size. Empty if it is not a sum of products.
  std::string Spelling(const Expression& expression, bool in_product = false) const;
  TensorId Write(const Expression& expression);
  TensorId Emit(std::string_view op, std::vector<TensorId> operands, AttributeList attributes = {});
  TensorId Constant(Scalar number);

  Graph* graph_;
  BlockId block_ = Graph::kMain;
  Map<std::string> names_;  // Of the symbols that are renamed.
  Map<TensorId> symbols_;
  Map<TensorId> written_;
};

}  // namespace graphcost::torch
