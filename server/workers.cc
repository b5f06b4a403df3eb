#include "server/workers.h"

#include <fmt/core.h>

namespace graphcost {

Workers::Workers(int threads, size_t max_waiting) : max_waiting_(max_waiting) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

absl::Status Workers::Submit(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() >= max_waiting_) {
      return absl::ResourceExhaustedError(
          fmt::format("the server is busy, with {} calls waiting; try again later", max_waiting_));
    }
    waiting_.push_back(std::move(job));
  }
  arrived_.notify_one();
  return absl::OkStatus();
}

void Workers::Work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait(lock, stop, [&] { return !waiting_.empty(); })) return;
    const std::function<void()> job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    job();
  }
}

}  // namespace graphcost
