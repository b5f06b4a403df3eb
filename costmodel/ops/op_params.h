#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "costmodel/graph/shape.h"

namespace graphcost {

// Pairs such as "m=8 stride=2x1 fn=gelu", in any letter case. A key without a fallback is required.
class OpParams {
 public:
  explicit OpParams(std::string_view text);

  std::string Text(std::string_view key, std::optional<std::string_view> fallback = std::nullopt);
  // Whole numbers joined by "x", each at least `least`.
  Dims List(std::string_view key, int64_t least = 1,
            std::optional<std::string_view> fallback = std::nullopt);
  Dim Size(std::string_view key, std::optional<int64_t> fallback = std::nullopt);
  bool Flag(std::string_view key);
  // One number for both axes, or "HxW".
  Dims Pair(std::string_view key, int64_t fallback);

  // Refuses a key that nothing has asked for.
  void RequireAllUsed() const;

 private:
  struct Entry {
    std::string key;
    std::string value;
  };

  std::vector<Entry> entries_;
  std::vector<std::string_view> asked_;
};

}  // namespace graphcost
