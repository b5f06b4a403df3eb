#include "costmodel/graph/arena.h"

#include <algorithm>

namespace graphcost {

void Arena::Grow(size_t bytes) {
  // Chunks double from 4 KiB and stop below the size at which malloc would map fresh pages.
  const size_t size = std::max(bytes, size_t{4096} << std::min<size_t>(chunks_.size(), 4));
  chunks_.push_back(std::make_unique_for_overwrite<std::byte[]>(size));
  free_ = {chunks_.back().get(), size};
}

}  // namespace graphcost
