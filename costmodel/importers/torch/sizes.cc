#include "costmodel/importers/torch/sizes.h"

#include <algorithm>

#include "base/error.h"
#include "costmodel/importers/common/call.h"
#include "costmodel/importers/torch/expression.h"

namespace graphcost::torch {
namespace {

struct Function {
  std::string_view name;
  std::string_view op;
  std::optional<DType> operands;  // The type that it computes in, if not its operands' own.
  std::optional<DType> result;
};

constexpr DType kReal = DType::kF64;
constexpr DType kWhole = DType::kI64;

// Those of sympy, and those of torch/utils/_sympy/functions.py.
constexpr Function kFunctions[] = {
    {"Add", "add"},
    {"Mul", "mul"},
    {"Max", "max"},
    {"Min", "min"},
    {"Abs", "abs"},
    {"Pow", "pow"},
    {"PowByNatural", "pow"},
    {"FloatPow", "pow", kReal},
    {"FloorDiv", "floor_div"},
    {"CleanDiv", "floor_div"},
    {"Mod", "mod"},
    {"PythonMod", "mod"},
    {"Rational", "div", kReal},
    {"IntTrueDiv", "div", kReal},
    {"FloatTrueDiv", "div", kReal},
    {"Identity", "identity"},
    {"ToFloat", "identity", kReal},
    {"TruncToInt", "identity", {}, kWhole},
    {"RoundToInt", "round", kReal, kWhole},
    {"FloorToInt", "floor", kReal, kWhole},
    {"floor", "floor", kReal, kWhole},
    {"CeilToInt", "ceil", kReal, kWhole},
    {"ceiling", "ceil", kReal, kWhole},
    {"OpaqueUnaryFn_sqrt", "sqrt", kReal},
    {"OpaqueUnaryFn_log", "log", kReal},
    {"Equality", "equal"},
    {"Unequality", "not_equal"},
    {"StrictLessThan", "less"},
    {"LessThan", "less_equal"},
    {"StrictGreaterThan", "greater"},
    {"GreaterThan", "greater_equal"},
    {"And", "and"},
    {"Or", "or"},
    {"Not", "not"},
};

// The names that torch.export makes up.
bool IsAnonymous(std::string_view symbol) {
  return symbol.starts_with('s') && symbol.find_first_not_of("0123456789", 1) == symbol.npos;
}

}  // namespace

Sizes::Sizes(Graph& graph, const Terms& inputs) : graph_(&graph) {
  std::optional<int64_t> batch;
  for (const Term& input : inputs) {
    if (input.tensor == nullptr || input.tensor->rank() == 0) continue;
    const Term& first = input.tensor->sizes.front();
    if (first.expression.empty()) continue;
    const std::string_view symbol = Expression::Parse(first.expression).symbol;
    if (!batch) batch = first.example;
    // Dim.AUTO gives each input a symbol of its own, which tracing does not always unify.
    if (IsAnonymous(symbol) && batch == first.example) names_.emplace(symbol, "batch");
  }
}

Sizes Sizes::Inside(BlockId block) const {
  Sizes inner = *this;
  inner.block_ = block;
  return inner;
}

const Declaration* Sizes::Declare(const Variable& variable) {
  Arena& arena = graph_->arena();
  std::vector<Declaration::Axis> axes;
  for (const Term& size : variable.sizes) {
    if (size.number) {
      Require(size.number->integer() >= 0, "'{}' has a negative size", variable.name);
      axes.push_back({.size = size.number->integer()});
    } else {
      axes.push_back({.name = arena.Text(Spelling(Expression::Parse(size.expression)))});
    }
  }
  return arena.Keep(Declaration{.dtype = variable.dtype, .axes = arena.Copy(axes)});
}

std::string Sizes::Spelling(const Expression& expression, bool in_product) const {
  if (expression.number) return std::to_string(expression.number->integer().size());
  if (const auto name = names_.find(expression.symbol); name != names_.end()) return name->second;
  const bool multiplies = expression.function == "Mul";
  if (!multiplies && (expression.function != "Add" || in_product)) {
    return std::string(expression.symbol);
  }
  std::string text;
  for (const Expression& operand : expression.operands) {
    const std::string part = Spelling(operand, multiplies);
    if (part.empty()) return "";
    text += (text.empty() ? "" : multiplies ? "*" : " + ") + part;
  }
  return text;
}

void Sizes::Learn(const Variable& variable, TensorId tensor) {
  for (int axis = 0; axis < variable.rank(); ++axis) {
    const std::string& text = variable.sizes[axis].expression;
    const std::optional<Affine> size =
        text.empty() ? std::nullopt : Affine::Of(Expression::Parse(text));
    if (!size || size->factor == 0 || symbols_.contains(size->symbol)) continue;
    const TensorId own = Emit("gather", {Emit("shape", {tensor}), Constant(Scalar::Int(axis))});
    const TensorId multiple = Emit("sub", {own, Constant(Scalar::Int(size->offset))});
    symbols_.emplace(size->symbol,
                     Emit("floor_div", {multiple, Constant(Scalar::Int(size->factor))}));
  }
}

void Sizes::Learn(const Term& term, TensorId number) {
  const std::string_view symbol = Expression::Parse(term.expression).symbol;
  if (!symbol.empty()) symbols_.emplace(symbol, number);
}

TensorId Sizes::Number(const Term& term) {
  if (term.number) return Constant(*term.number);
  TensorId& written = written_[term.expression];
  if (!written) written = Write(Expression::Parse(term.expression));
  return written;
}

TensorId Sizes::List(const Terms& terms) {
  std::string key = "[";
  Dims fixed;
  for (const Term& term : terms) {
    if (term.number) fixed.push_back(term.number->integer());
    key += (term.number ? std::to_string(fixed.back().size()) : term.expression) + ";";
  }
  TensorId& written = written_[key];
  if (written) return written;
  if (fixed.size() == terms.size()) return written = graph_->AddInts(fixed);
  std::vector<TensorId> parts;
  for (const Term& term : terms) parts.push_back(Number(term));
  return written = Emit("stack", std::move(parts));
}

TensorId Sizes::Write(const Expression& expression) {
  if (expression.number) return Constant(*expression.number);
  if (const auto known = symbols_.find(expression.symbol); known != symbols_.end()) {
    return known->second;
  }
  const auto* function = std::ranges::find(kFunctions, expression.function, &Function::name);
  if (function == std::end(kFunctions)) {
    const std::string type = fmt::format("sympy.{}{}", expression.function, expression.symbol);
    return Emit("unknown", {Constant(Scalar::Int(1))}, {{"type", type}});
  }
  const auto as = [&](std::optional<DType> dtype, TensorId value) {
    return dtype ? Emit("cast", {value}, {{"to", std::string(NameOf(*dtype))}}) : value;
  };
  TensorId result = as(function->operands, Write(expression.operands.front()));
  if (expression.operands.size() == 1) result = Emit(function->op, {result});
  for (const Expression& operand : std::span(expression.operands).subspan(1)) {
    result = Emit(function->op, {result, Write(operand)});
  }
  return as(function->result, result);
}

TensorId Sizes::Emit(std::string_view op, std::vector<TensorId> operands,
                     AttributeList attributes) {
  Call call(*graph_, block_);
  call.draft.origin.names = graph_->MakeNames(fmt::format("size_{}", graph_->node_ids()));
  return call.Emit(op, std::move(operands), std::move(attributes));
}

TensorId Sizes::Constant(Scalar number) {
  return graph_->AddConstant(number.is_real() ? kReal : kWhole, {}, {number});
}

}  // namespace graphcost::torch
