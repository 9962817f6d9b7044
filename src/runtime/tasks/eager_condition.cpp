#include "runtime/tasks/eager_condition.h"

#include <algorithm>
#include <thread>

namespace warpwise::runtime {
namespace {

constexpr std::chrono::microseconds kAwake{100};
// On a busy machine a thread that yields loses its core for milliseconds, while one that is woken gets it at once.
// So after a notice has been seen this late, waiters go straight to sleep for many times as long.
constexpr std::chrono::microseconds kLate{300};
constexpr int kPauseOverDelay = 50;
constexpr std::chrono::seconds kLongestPause{1};

}  // namespace

void EagerCondition::count_notice() {
  last_notice_ = Clock::now();
  ++notices_;
}

void EagerCondition::notify_one() {
  count_notice();
  sleepers_.notify_one();
}

void EagerCondition::notify_all() {
  count_notice();
  sleepers_.notify_all();
}

void EagerCondition::wait(std::unique_lock<std::mutex>& lock) {
  const uint64_t seen = notices_;
  const Clock::time_point start = Clock::now();
  if (start >= eager_from_) {
    lock.unlock();
    while (notices_ == seen || !lock.try_lock()) {
      if (Clock::now() - start >= kAwake) {
        lock.lock();
        break;
      }
      std::this_thread::yield();
    }
  }
  if (notices_ == seen) return sleepers_.wait(lock);
  const Clock::time_point now = Clock::now();
  if (now - last_notice_ > kLate)
    eager_from_ = now + std::min<Clock::duration>(kPauseOverDelay * (now - last_notice_), kLongestPause);
}

}  // namespace warpwise::runtime
