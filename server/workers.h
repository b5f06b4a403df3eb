#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/status.h"

namespace graphcost {

// The threads that do long work, so that a transport's own stay free to answer.
class Workers {
 public:
  Workers(int threads, size_t max_waiting);

  // Refuses with RESOURCE_EXHAUSTED when too many jobs wait. A job that was accepted always runs,
  // at the latest during destruction, and must not throw.
  absl::Status Submit(std::function<void()> job);

 private:
  void Work(const std::stop_token& stop);

  const size_t max_waiting_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<std::function<void()>> waiting_;
  std::vector<std::jthread> threads_;  // Last, so that they stop first.
};

}  // namespace graphcost
