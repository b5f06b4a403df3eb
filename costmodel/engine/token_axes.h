#pragma once

#include <string_view>
#include <vector>

#include "costmodel/transforms/bind/bind.h"

namespace graphcost {

// The open dimensions of a decoder's inputs that count tokens, told apart by their names.
class TokenAxes {
 public:
  // Refuses a graph whose length is fixed, and bindings that set a length themselves.
  TokenAxes(const Graph& source, const Bindings& bindings);

  // The bindings of a pass over `tokens` positions that follow `past` others.
  Bindings At(int64_t tokens, int64_t past) const;
  bool Has(std::string_view dimension) const;

  // The names of the inputs that hold new tokens, and of those that hold a cache.
  const std::vector<std::string_view>& token_inputs() const { return token_inputs_; }
  const std::vector<std::string_view>& cache_inputs() const { return cache_inputs_; }

 private:
  Bindings bindings_;
  std::string_view new_, past_, total_;  // The last two may be empty.
  std::vector<std::string_view> token_inputs_, cache_inputs_;
};

}  // namespace graphcost
