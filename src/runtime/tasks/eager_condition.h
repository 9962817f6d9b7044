#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace warpwise::runtime {

// A condition variable whose waiters stay awake for a moment, since waking a thread takes longer than a short kernel.
// The lock must be held to notify.
class EagerCondition {
 public:
  void notify_one();
  void notify_all();
  void wait(std::unique_lock<std::mutex>& lock);

 private:
  using Clock = std::chrono::steady_clock;

  void count_notice();

  std::atomic<uint64_t> notices_ = 0;
  Clock::time_point last_notice_;
  Clock::time_point eager_from_;
  std::condition_variable sleepers_;
};

}  // namespace warpwise::runtime
