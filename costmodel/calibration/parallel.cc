#include "costmodel/calibration/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace graphcost {

void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> task) {
  constexpr size_t kBatch = 16;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t first = 0; (first = next.fetch_add(kBatch)) < count;) {
      for (size_t i = first; i < std::min(count, first + kBatch); ++i) task(i);
    }
  };
  const size_t threads = std::min<size_t>(std::thread::hardware_concurrency(), count / kBatch);
  std::vector<std::jthread> others;
  for (size_t i = 1; i < threads; ++i) others.emplace_back(work);
  work();
}

}  // namespace graphcost
