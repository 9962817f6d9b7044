// How long blocks would take on a card, apart from competing for its units.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/code/lanes.h"
#include "profile/card.h"

namespace warpwise::profile {

struct Delay {
  Delay& operator+=(const Delay& other) {
    return *this = {cycles + other.cycles, misses + other.misses, retrying + other.retrying, queued + other.queued,
                    local_waits + other.local_waits};
  }
  Delay times(double factor) const {
    const auto scaled = [factor](uint64_t count) { return static_cast<uint64_t>(count * factor); };
    return {scaled(cycles), scaled(misses), scaled(retrying), scaled(queued), scaled(local_waits)};
  }
  uint64_t end() const { return cycles + queued; }
  bool operator<(const Delay& other) const {
    return std::tuple(end(), misses, retrying, local_waits) <
           std::tuple(other.end(), other.misses, other.retrying, other.local_waits);
  }

  uint64_t cycles = 0;
  uint64_t misses = 0;    // Waits for the L2. How many of them go on to DRAM is known only when the launch has ended.
  uint64_t retrying = 0;  // The part of `cycles` in which atomics in shared memory are repeated.
  uint64_t queued = 0;    // Further cycles, until another block hands over a lock or a result.
  uint64_t local_waits = 0;  // For local memory. Whether that fits the L1 depends on the occupancy.
};

// From each barrier to the next, a block takes as long as its slowest warp.
class BlockClock {
 public:
  struct WarpClock {
    // Loads that do not depend on each other are waited for together.
    void wait_for_load(uint32_t cycles, bool misses, bool starts_wait) {
      if (starts_wait && unrolled_round == 0) current_wait = {};
      const Delay longer{std::max<uint64_t>(current_wait.cycles, cycles), current_wait.misses != 0 || misses ? 1U : 0U};
      elapsed += {longer.cycles - current_wait.cycles, longer.misses - current_wait.misses};
      current_wait.cycles = longer.cycles;
      current_wait.misses = longer.misses;
    }

    void wait_for_local(bool starts_wait) {
      wait_for_load(latency::kL1, false, starts_wait);
      elapsed.local_waits += 1 - std::exchange(current_wait.local_waits, 1);
    }

    Delay elapsed;  // Since the last barrier.
    Delay current_wait;
    uint64_t tickets = 0;  // Taken from a queue since then.
    // The last stretch that it ran, plus one, and whether that was in a later round of a waiting loop.
    uint32_t position = 0;
    bool is_spinning = false;
    uint32_t unrolled_round = 0;  // Among the rounds of a loop whose loads overlap.
  };

  WarpClock& warp(uint32_t index) { return warps_[index]; }
  uint64_t now(const WarpClock& warp) const { return total_.end() + warp.elapsed.end(); }

  // Of all the lanes of a block that repeat a compare-and-swap on one word, one succeeds in each round.
  void retry_on(uint64_t word) {
    constexpr size_t kWords = 1021;
    rounds_.resize(kWords);
    most_rounds_ = std::max(most_rounds_, ++rounds_[word % kWords]);
  }

  void synchronise(uint32_t warp_count) {
    Delay slowest, all;
    uint64_t most_tickets = 0;
    for (uint32_t i = 0; i < warp_count; ++i) {
      const WarpClock warp = std::exchange(warps_[i], {});
      slowest = std::max(slowest, warp.elapsed);
      all += warp.elapsed;
      most_tickets = std::max(most_tickets, warp.tickets);
    }
    // Here one warp can empty a queue that on a card they would all share.
    if (most_tickets > 1) slowest = std::max(all.times(1.0 / warp_count), slowest.times(1.0 / most_tickets));
    const uint64_t serial = uint64_t{std::exchange(most_rounds_, 0)} * latency::kAtomicTurn;
    if (serial > slowest.retrying + latency::kAtomicRound) {
      const uint64_t more = std::max(serial, slowest.cycles) - slowest.cycles;
      slowest += {.cycles = more, .retrying = more};
    }
    rounds_.clear();
    total_ += slowest;
    total_.cycles += warp_count * latency::kBarrierPerWarp;
  }

  // Also resets the clock for the next block.
  Delay finish(uint32_t warp_count) {
    synchronise(warp_count);
    return std::exchange(total_, {});
  }

 private:
  Delay total_;
  std::array<WarpClock, engine::kMaxWarps> warps_;
  std::vector<uint32_t> rounds_;  // By word, modulo the size.
  uint32_t most_rounds_ = 0;
};

// When flags and locks in global memory were last set, on the clocks of the blocks that set them. A block that reads
// one cannot be earlier than that, which makes a chain of blocks as long as on a card. Thread-safe.
class Handoffs {
 public:
  // A block that sets a flag again has published a first result before waiting. Others need no more than that.
  void set(uint64_t address, uint64_t block, uint64_t time) {
    const std::lock_guard lock(mutex_);
    Flag& flag = flag_at(address);
    if (flag.address != address || flag.setter != block) flag = {address, block, time};
  }

  // Zero if it has not been set.
  uint64_t read(uint64_t address, uint64_t block) {
    const std::lock_guard lock(mutex_);
    Flag& flag = flag_at(address);
    if (flag.address != address) return 0;
    if (flag.setter == block) flag.setter = kNobody;
    return flag.time;
  }

 private:
  static constexpr uint64_t kNobody = ~uint64_t{0};

  struct Flag {
    uint64_t address = 0;
    uint64_t setter = kNobody;
    uint64_t time = 0;
  };

  Flag& flag_at(uint64_t address) {
    constexpr size_t kRemembered = 16381;
    flags_.resize(kRemembered);
    return flags_[address % kRemembered];
  }

  std::mutex mutex_;
  std::vector<Flag> flags_;
};

}  // namespace warpwise::profile
