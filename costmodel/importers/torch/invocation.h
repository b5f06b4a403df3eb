#pragma once

#include <exception>
#include <string_view>
#include <vector>

#include "costmodel/importers/common/call.h"
#include "costmodel/importers/torch/masks.h"
#include "costmodel/importers/torch/program.h"
#include "costmodel/importers/torch/sizes.h"

namespace graphcost::torch {

// What the operations of one block share.
struct Scope {
  // A stored tensor enters the graph when it is first read. Tied weights have an input each, of
  // which the program reads one.
  TensorId TensorOf(const Variable& variable);

  Graph& graph;
  BlockId block;
  Sizes sizes;
  const std::vector<Pattern>& patterns;
  std::vector<TensorId>& tensors;   // By variable.
  std::vector<TensorId>& bypassed;  // Their producers go, unless something else reads them.
};

// Thrown for a form of an op that its writer does not cover, which becomes an unknown op.
struct NotCovered : std::exception {};
void RequireCovered(bool condition);

// One operation on its way into the graph. Its results' types are known, so a writer need not work
// out their shapes from its arguments.
class Invocation : public Call {
 public:
  Invocation(const Operation& operation, Scope& scope);

  const Operation& operation;
  Scope& scope;

  // The types of an argument and of a result, which must be tensors.
  const Variable& type(std::string_view argument) const;
  const Variable& result(size_t index = 0) const;

  bool Has(std::string_view argument) const { return !operation[argument].terms.empty(); }
  // These need numbers that do not depend on a dimension.
  Ints Integers(std::string_view argument) const;
  int64_t Integer(std::string_view argument, int64_t fallback) const;
  // An axis of the first argument, counted from the front.
  int Axis(std::string_view argument, int64_t fallback) const;
  Term TermOr(std::string_view argument, int64_t fallback) const;

  // A tensor, a number or a list of numbers as an operand. "None" if it is absent.
  TensorId Operand(std::string_view argument);
  TensorId Operand(const Term& term);
  // The same, with the type of the result.
  TensorId Converted(const Term& term);
  TensorId List(const Terms& terms) { return scope.sizes.List(terms); }
  TensorId ResultShape() { return List(result().sizes); }
  TensorId Reshaped(TensorId tensor, const Terms& sizes);

  // Emits the op that gives the operation's results.
  void Yield(std::string_view op, std::vector<TensorId> operands, AttributeList attributes = {});
  // The same with the rule's op, operands and attributes.
  void Yield() { Yield(draft.op->name, draft.inputs, draft.attributes); }
  void YieldReshaped(TensorId tensor);
  // The result is a tensor that already exists.
  void Forward(TensorId tensor) { draft.outputs = {tensor}; }
};

}  // namespace graphcost::torch
