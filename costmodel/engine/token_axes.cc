#include "costmodel/engine/token_axes.h"

#include <algorithm>

#include "base/error.h"
#include "costmodel/engine/query.h"

namespace graphcost {
namespace {

bool IsPast(std::string_view name) {
  return (name.starts_with("past") || name.starts_with("cache")) &&
         name.find("encoder") == std::string_view::npos;
}

bool IsTotal(std::string_view name) { return name.starts_with("total"); }

bool HasAxis(const Tensor& input, std::string_view name) {
  return !name.empty() && input.declared != nullptr &&
         std::ranges::count(input.declared->axes, name, &Declaration::Axis::name) > 0;
}

// The first input, unless an encoder's comes before the decoder's.
TensorId TokenInput(const Graph& source) {
  Require(!source.inputs().empty(), "the model has no input to give tokens to");
  const auto named = std::ranges::find_if(
      source.inputs(), [&](TensorId id) { return source[id].name.starts_with("decoder_input"); });
  return named != source.inputs().end() ? *named : source.inputs().front();
}

}  // namespace

TokenAxes::TokenAxes(const Graph& source, const Bindings& bindings) : bindings_(bindings) {
  const Tensor& tokens = source[TokenInput(source)];
  for (const std::string_view name : DimensionNames(source)) {
    std::string_view& role = IsPast(name) ? past_ : IsTotal(name) ? total_ : new_;
    if (role.empty() && (&role != &new_ || (!IsBatch(name) && HasAxis(tokens, name)))) role = name;
  }
  Require(!new_.empty() && !source.optimized,
          "input '{}' has no open dimension for its tokens; export the model with a dynamic length",
          tokens.name);
  const Tensor& first = source[source.inputs().front()];
  Require(&first == &tokens || !HasAxis(first, new_),
          "inputs '{}' and '{}' share the dimension '{}'; export the decoder's length under a name "
          "of its own",
          first.name, tokens.name, new_);
  for (const NamedSize& dim : bindings.dims) {
    Require(!Has(dim.name), "the prompt and output lengths set dimension '{}'; leave it unset",
            dim.name);
  }
  for (const TensorId id : source.inputs()) {
    const Tensor& input = source[id];
    const bool caches = HasAxis(input, past_) && input.declared->axes.size() > 2;
    if (caches) cache_inputs_.push_back(input.name);
    if (HasAxis(input, new_) || HasAxis(input, total_)) token_inputs_.push_back(input.name);
    Require((!caches && !HasAxis(input, new_)) ||
                std::ranges::count(bindings.shapes, input.name, &NamedSizes::name) == 0,
            "the prompt and output lengths set the shape of '{}'; use --dim for its other axes",
            input.name);
  }
}

Bindings TokenAxes::At(int64_t tokens, int64_t past) const {
  // Without a cache, a graph sees the new tokens alone.
  const int64_t seen = cache_inputs_.empty() ? 0 : past;
  Bindings bindings = bindings_;
  for (const NamedSize& dim : {NamedSize{new_, tokens}, {past_, seen}, {total_, seen + tokens}}) {
    if (!dim.name.empty()) bindings.dims.push_back(dim);
  }
  return bindings;
}

bool TokenAxes::Has(std::string_view dimension) const {
  return !dimension.empty() && (dimension == new_ || dimension == past_ || dimension == total_);
}

}  // namespace graphcost
