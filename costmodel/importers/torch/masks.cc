#include "costmodel/importers/torch/masks.h"

#include <algorithm>

#include "costmodel/importers/torch/rules.h"

namespace graphcost::torch {
namespace {

// Whether `rows` varies down a matrix, and `columns` across it.
bool AreRowsAndColumns(const Variable* rows, const Variable* columns) {
  return rows != nullptr && columns != nullptr && IsInteger(rows->dtype) && rows->rank() >= 2 &&
         rows->sizes.back().Is(1) && !rows->sizes[rows->rank() - 2].Is(1) && columns->rank() >= 1 &&
         !columns->sizes.back().Is(1) &&
         (columns->rank() == 1 || columns->sizes[columns->rank() - 2].Is(1));
}

class Finder {
 public:
  explicit Finder(const std::vector<Pattern>& patterns) : patterns_(patterns) {}

  Pattern Of(const Operation& operation) const {
    const auto is = [&](std::string_view types) { return IsAmong(operation.type(), types); };
    const Pattern first = Of(operation.tensor("self"));
    if (is("arange")) return Pattern::kPositions;
    if (is("ones zeros full new_ones new_zeros new_full ones_like zeros_like full_like "
           "scalar_tensor"))
      return Pattern::kUniform;
    if (is("view reshape unsqueeze squeeze expand slice repeat to _to_copy type_as contiguous "
           "clone "
           "alias detach"))
      return first;
    if (is("tril triu")) return first == Pattern::kUniform ? Pattern::kTriangle : Pattern::kOther;
    if (is("le ge lt gt")) return OfComparison(operation);
    if (first == Pattern::kPositions && is("add") && operation.tensor("other") == nullptr)
      return first;
    if (is("__and__ bitwise_and logical_and") &&
        (first == Pattern::kTriangle || Of(operation.tensor("other")) == Pattern::kTriangle))
      return Pattern::kTriangle;
    if (is("__and__ bitwise_and logical_and bitwise_not logical_not where masked_fill mul rsub eq "
           "ne"))
      return OfElementwise(operation);
    return Pattern::kOther;
  }

 private:
  // A number is uniform.
  Pattern Of(const Variable* variable) const {
    return variable != nullptr ? patterns_[variable->index] : Pattern::kUniform;
  }

  Pattern OfComparison(const Operation& operation) const {
    const Variable* a = operation.tensor("self");
    const Variable* b = operation.tensor("other");
    if (AreRowsAndColumns(a, b) || AreRowsAndColumns(b, a)) return Pattern::kTriangle;
    const bool always = operation.type() == "ge" && Of(a) == Pattern::kPositions &&
                        operation["other"].terms == Terms{Term::Int(0)};
    return always ? Pattern::kUniform : Pattern::kOther;
  }

  Pattern OfElementwise(const Operation& operation) const {
    Pattern result = Pattern::kUniform;
    for (const Argument& argument : operation.arguments) {
      for (const Term& term : argument.terms) {
        const bool is_number = term.tensor == nullptr || term.tensor->rank() == 0;
        if (is_number || Of(term.tensor) == Pattern::kUniform) continue;
        if (Of(term.tensor) != Pattern::kTriangle) return Pattern::kOther;
        result = Pattern::kTriangle;
      }
    }
    return result;
  }

  const std::vector<Pattern>& patterns_;
};

}  // namespace

std::vector<Pattern> FindPatterns(const Program& program) {
  std::vector<Pattern> patterns(program.variables.size(), Pattern::kOther);
  const Finder finder(patterns);
  for (const Operation& operation : program.operations) {
    if (operation.results.size() == 1 && operation.results.front().tensor != nullptr) {
      patterns[operation.results.front().tensor->index] = finder.Of(operation);
    }
    // Part of a tensor is overwritten, so the whole has no pattern any more.
    if (IsAmong(operation.type(), "copy fill zero") && operation.tensor("self") != nullptr) {
      patterns[BaseOf(*operation.tensor("self")).index] = Pattern::kOther;
    }
  }
  return patterns;
}

}  // namespace graphcost::torch
