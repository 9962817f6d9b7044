// Tells a kernel that waits for ever from one that only takes long.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <set>

#include "engine/warp.h"

namespace warpwise::check {

// What has been seen of one warp since anything last changed.
struct Patience {
  uint64_t since_change = 0;  // Which change that was.
  uint32_t polls = 0;         // Looks at it in a loop that may be a wait, or that it has gone round unchanged.
  uint32_t repeats = 0;       // How many of the latest found it in a state that it had been in.
  std::array<uint64_t, 8> states{};
  bool has_read_clock = false;  // Since the last look.
};

class Progress {
 public:
  // A resident block, and a Patience for each of its warps.
  using Resident = std::pair<const engine::Block*, const Patience*>;

  explicit Progress(double patience_seconds) : patience_(patience_seconds) {}

  void add(Resident resident);
  void remove(Resident resident);
  // Memory has changed, or something has begun or ended.
  void note_change() {
    ++changes_;
    is_suspicious_ = false;
  }
  // Only then is it worth asking whether a write has changed anything.
  bool is_suspicious() const { return is_suspicious_; }

  // The warp is going round a loop. True if no kernel can go on. Where a kernel may be waiting for the host or
  // for its clock, or counts its attempts, that takes the whole patience.
  bool look_at(const engine::Warp& warp, const engine::Op& op, Patience& patience, bool may_wait_for_host);

  // Any thread may change these.
  std::atomic<int> waiting_hosts = 0;
  std::atomic<int> busy_tasks = 0;  // Others than kernels.

 private:
  using Clock = std::chrono::steady_clock;

  bool all_warps_have(uint32_t Patience::* looks) const;

  std::chrono::duration<double> patience_;
  std::set<Resident> residents_;
  uint64_t changes_ = 1;
  bool is_suspicious_ = false;
  Clock::time_point suspicious_since_;
  Clock::time_point next_survey_;
};

}  // namespace warpwise::check
