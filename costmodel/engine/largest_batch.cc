#include "costmodel/engine/largest_batch.h"

#include <algorithm>
#include <ranges>

namespace graphcost {

int64_t LargestBatch(const Graph& source, Bindings bindings, std::string_view batch,
                     const Target& target, const Cancellation& cancellation) {
  constexpr int64_t kLargest = 1 << 20;
  auto dim = std::ranges::lower_bound(bindings.dims, batch, {}, &NamedSize::name);
  if (dim == bindings.dims.end() || dim->name != batch) dim = bindings.dims.insert(dim, {batch, 1});
  const auto fits = [&](int64_t size) {
    dim->size = size;
    Prepared prepared = Prepare(source, bindings, target, cancellation);
    RunDefaultStages(prepared.graph, target, cancellation);
    return Price(prepared.graph, target).peak_memory_bytes() <= target.device.memory_bytes;
  };
  int64_t beyond = 1;
  while (beyond <= kLargest && fits(beyond)) beyond *= 2;
  if (beyond > kLargest) return kLargest;
  const auto sizes = std::views::iota(beyond / 2 + 1, beyond + 1);
  return *std::ranges::partition_point(sizes, fits) - 1;
}

}  // namespace graphcost
