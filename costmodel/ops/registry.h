#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "costmodel/ops/op.h"

namespace graphcost::ops {

// Sorted by name.
std::span<const Op* const> All();
// Null when there is none.
const Op* Find(std::string_view name);
// Refuses an unknown name, with a suggestion.
const Op& Get(std::string_view name);
// The same for each name of a list with spaces between.
std::vector<const Op*> GetEach(std::string_view names);

// The rows of a table, by op. Each row's `ops` is a list of names with spaces between.
template <typename Row>
class RowsByOp {
 public:
  explicit RowsByOp(std::span<const Row> table) {
    for (const Row& row : table) {
      for (const Op* op : GetEach(row.ops)) entries_.emplace_back(op, &row);
    }
    std::ranges::sort(entries_);
  }

  // Null when there is none.
  const Row* operator[](const Op& op) const {
    const auto found = std::ranges::lower_bound(entries_, &op, {}, &Entry::first);
    return found != entries_.end() && found->first == &op ? found->second : nullptr;
  }

 private:
  using Entry = std::pair<const Op*, const Row*>;
  std::vector<Entry> entries_;
};

}  // namespace graphcost::ops
