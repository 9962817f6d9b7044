#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

namespace warpwise::runtime {

// A condition variable whose waiters stay awake for a moment, since waking a thread takes longer than a short kernel.
// The lock must be held to notify.
class EagerCondition {
 public:
  void notify_one() {
    ++notices_;
    sleepers_.notify_one();
  }

  void notify_all() {
    ++notices_;
    sleepers_.notify_all();
  }

  void wait(std::unique_lock<std::mutex>& lock) {
    const uint64_t seen = notices_;
    const auto bedtime = std::chrono::steady_clock::now() + kAwake;
    lock.unlock();
    // Yielding leaves the core to any thread that has work.
    while (notices_ == seen || !lock.try_lock()) {
      if (std::chrono::steady_clock::now() >= bedtime) {
        lock.lock();
        if (notices_ == seen) sleepers_.wait(lock);
        return;
      }
      std::this_thread::yield();
    }
  }

 private:
  static constexpr std::chrono::microseconds kAwake{100};

  std::atomic<uint64_t> notices_ = 0;
  std::condition_variable sleepers_;
};

}  // namespace warpwise::runtime
