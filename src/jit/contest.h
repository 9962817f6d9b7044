#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "jit/compiled_kernel.h"

namespace warpwise::jit {

// CPU time, since on a busy machine wall time would mislead.
double thread_seconds();

// A kernel compiled for several widths, of which the fastest so far runs. Which that is depends on the data and the
// processor, so every now and then one worker holds a match: it times a few consecutive blocks on each.
class Contest final : public engine::Tier {
 public:
  static constexpr size_t kMaxEntrants = 4;

  // For one thread at a time.
  void add(std::unique_ptr<CompiledKernel> entrant);
  // Matches may waste a small part of the time that the kernel has run.
  void add_time(double seconds);

  size_t size() const { return size_; }
  const CompiledKernel& champion() const { return *entrants_[champion_]; }
  std::unique_ptr<engine::ClusterRunner> make_runner(engine::Cluster& cluster) const override;

 private:
  class Runner;
  // It belongs to the worker that has set is_judged_. A match can span launches.
  struct Match {
    size_t entrants = 0;
    uint32_t blocks_each = 1;
    uint32_t blocks_done = 0;
    size_t number = 0;  // Each match starts with another entrant.
    std::array<double, kMaxEntrants> seconds{};
    std::array<double, kMaxEntrants> scores{};  // Seconds in all matches, in which the older ones count less.
  };

  bool try_judging() const;
  size_t next_in_match() const;
  // Returns whether the match is over.
  bool record(double seconds) const;

  std::array<std::unique_ptr<CompiledKernel>, kMaxEntrants> entrants_;
  std::atomic<size_t> size_ = 0;
  mutable std::atomic<size_t> champion_ = 0;
  mutable std::atomic<double> credit_ = 0;  // In seconds.
  mutable std::atomic<bool> is_judged_ = false;
  mutable Match match_;
};

}  // namespace warpwise::jit
