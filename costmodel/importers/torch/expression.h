#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "costmodel/graph/scalar.h"

namespace graphcost::torch {

// A sympy expression, such as "Add(Symbol('s43', integer=True), Integer(-1))". It points into the
// text that it was parsed from.
struct Expression {
  static Expression Parse(std::string_view text);

  std::string_view symbol;
  std::optional<Scalar> number;
  std::string_view function;
  std::vector<Expression> operands;
};

// factor * symbol + offset: the form of a dimension that is derived from another.
struct Affine {
  static std::optional<Affine> Of(const Expression& expression);

  std::string_view symbol;  // Empty for a number.
  Dim factor = 0;
  Dim offset = 0;
};

}  // namespace graphcost::torch
