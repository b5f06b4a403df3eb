#include "costmodel/importers/torch/expression.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace graphcost::torch {
namespace {

constexpr int kMaxDepth = 100;

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Expression All() {
    Expression expression = Next(0);
    Expect(rest_.empty());
    return expression;
  }

 private:
  Expression Next(int depth) {
    Expect(depth < kMaxDepth);
    const std::string_view word = Word();
    if (!Take('(')) return Leaf(word);
    Expression call{.function = word};
    do {
      call.operands.push_back(Next(depth + 1));
    } while (Take(','));
    Expect(Take(')'));
    // What follows their first operand are assumptions, as in "positive=True".
    const bool wraps = word == "Symbol" || word == "Integer" || word == "Float";
    return wraps ? std::move(call.operands.front()) : std::move(call);
  }

  Expression Leaf(std::string_view word) const {
    Expect(!word.empty());
    if (word == "true" || word == "True") return {.number = Scalar::Int(1)};
    if (word == "false" || word == "False") return {.number = Scalar::Int(0)};
    const auto is_all = [&](auto& number) {
      const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
      return error == std::errc() && end == word.end();
    };
    if (int64_t integer = 0; is_all(integer)) return {.number = Scalar::Int(integer)};
    if (double real = 0; is_all(real)) return {.number = Scalar::Real(real)};
    return {.symbol = word};
  }

  std::string_view Word() {
    constexpr std::string_view kPadding = " '";
    std::string_view word = rest_.substr(0, rest_.find_first_of("(),"));
    rest_.remove_prefix(word.size());
    word.remove_prefix(std::min(word.find_first_not_of(kPadding), word.size()));
    return word.substr(0, word.find_last_not_of(kPadding) + 1);
  }

  bool Take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(bool condition) const {
    Require(condition, "the size '{:.80}' is not an expression", whole_);
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Expression Expression::Parse(std::string_view text) { return Parser(text).All(); }

std::optional<Affine> Affine::Of(const Expression& expression) {
  if (!expression.symbol.empty()) return Affine{expression.symbol, 1, 0};
  if (expression.number) return Affine{.offset = expression.number->integer()};
  const bool adds = expression.function == "Add";
  if (!adds && expression.function != "Mul") return std::nullopt;
  Affine all{.offset = adds ? 0 : 1};
  for (const Expression& operand : expression.operands) {
    const std::optional<Affine> next = Of(operand);
    if (!next || (!next->symbol.empty() && !all.symbol.empty())) return std::nullopt;
    if (all.symbol.empty()) all.symbol = next->symbol;
    all.factor =
        adds ? all.factor + next->factor : all.factor * next->offset + next->factor * all.offset;
    all.offset = adds ? all.offset + next->offset : all.offset * next->offset;
  }
  return all;
}

}  // namespace graphcost::torch
