// The observer that counts. Each worker of a launch has its own.
#pragma once

#include <map>
#include <vector>

#include "engine/run/observer.h"
#include "profile/measurement.h"
#include "profile/padding.h"
#include "profile/sampling.h"

namespace warpwise::profile {

// What the workers of one launch share.
class LaunchState {
 public:
  // Stays with its block if that resumes on another worker.
  struct BlockState {
    BlockClock clock;
    RecentLines cache;
    Rereads rereads;
    uint64_t instructions = 0;
    uint64_t tickets = 0;  // Taken from a queue in global memory.
    bool has_effect = false;
    bool is_first = false;  // In the grid.
  };

  LaunchState(const engine::Launch& launch, std::optional<uint64_t> budget, size_t sites)
      : sample(launch, budget), first_block(sites) {}

  BlockState& of(const engine::Block& block) {
    const std::lock_guard lock(mutex_);
    return blocks_[&block];
  }

  BlockSample sample;
  Footprints by_sample;
  Footprints by_rest;
  Handoffs handoffs;
  std::vector<SharedSite> first_block;

 private:
  std::mutex mutex_;
  std::map<const engine::Block*, BlockState> blocks_;  // The engine reuses a few blocks for a grid of any size.
};

class CountingObserver final : public engine::Observer {
 public:
  explicit CountingObserver(const CountingPlan& plan);

  // It will see only blocks of this group of the launch's sample.
  void attach(LaunchState& launch, size_t group);
  // Returns its counts, and resets them.
  Measurement drain();

 private:
  struct Runs {
    uint64_t warps = 0;
    uint64_t lanes = 0;
  };

  // Results that are derived from a site's latest address pattern.
  struct PatternCache {
    Pattern pattern;
    ptx::Space space = ptx::Space::Generic;
    Wavefronts wavefronts;
    uint32_t addresses = 0;  // The number of distinct addresses.
    uint32_t local_sectors = 0;
    uint32_t rounds = 0;  // The most lanes that have one address.
  };

  // counting_observer.cpp
  void on_block_start(const engine::Block& block) override;
  void on_block_end(const engine::Block& block) override;
  void on_turn(const engine::Warp& warp) override;
  void perform(engine::Warp& warp, const engine::Op& op, engine::Handler handler) override;
  void perform_call(engine::SystemCall& call, engine::SystemFunction function) override {
    measured_.has_called_runtime = true;
    function(call);
  }
  void on_branch(const engine::Warp& warp, const engine::Op& op, engine::LaneMask taken) override;
  void on_other_flow(const engine::Warp& warp, const engine::Op& op) override { count_run(warp, op); }
  void on_barrier(const engine::Warp& warp, const engine::Op& op) override { count_run(warp, op); }
  void on_collective(const engine::Warp& warp, const engine::Op& op) override { count_run(warp, op); }
  void on_barrier_release(const engine::Block& block, uint32_t number) override;
  LaunchState::BlockState& state_of(const engine::Block& block);
  const CountingPlan::Hook& count_run(const engine::Warp& warp, const engine::Op& op);

  // accesses.cpp
  void on_range(const engine::Warp& warp, int lane, const engine::RangeAccess& range) override;
  void perform_access(engine::Warp& warp, const engine::Op& op, engine::Handler handler, uint32_t site);
  void read_flags(const engine::Warp& warp);
  void set_flags(const engine::Warp& warp);
  void count_generic(const engine::Warp& warp, Sharing sharing);
  void count_in(ptx::Space space, const engine::Warp& warp, Request& request, Sharing sharing);
  void count_shared(const engine::Warp& warp, Request& request, Sharing sharing);
  void count_retries(const Request& request);
  void keep_for_padding(const Request& request, Sharing sharing, uint32_t written_size);
  void count_global(const engine::Warp& warp, const Request& request, Sharing sharing);
  void count_atomic(std::span<const LineAccess> touches, const Request& request);
  void count_local(const Request& request, Sharing sharing);
  void count_constant(const Request& request);
  uint32_t read_through_l1(const LineAccess& touch);
  void write_to_l2(const LineAccess& touch, uint32_t new_sectors);
  void read_from_dram(const LineAccess& touch);
  bool is_aggregated() const { return site_->is_aggregated && memo_->addresses == 1; }
  void wait(uint32_t cycles, bool misses);
  bool adopt(ptx::Space space, const Request& request);
  void offer_sample(std::optional<records::Sample>& worst, const engine::Warp& warp, const Request& request,
                    Sharing sharing, Wavefronts cost) const;

  const CountingPlan& plan_;
  std::vector<Runs> runs_;           // By stretch.
  std::vector<PatternCache> memos_;  // By site.
  Measurement measured_;

  LaunchState* launch_ = nullptr;
  size_t group_ = 0;
  Footprint::Writer read_;
  Footprint::Writer written_;

  // The current block, warp and access.
  const engine::Block* block_ = nullptr;
  LaunchState::BlockState* block_state_ = nullptr;
  uint32_t warp_index_ = 0;
  BlockClock::WarpClock* clock_ = nullptr;
  std::span<const engine::Op> ops_;
  const CountingPlan::Hook* hooks_ = nullptr;
  const CountingPlan::AccessSite* site_ = nullptr;  // During an access.
  SiteTraffic* traffic_ = nullptr;
  PatternCache* memo_ = nullptr;
  records::LineProfile* line_ = nullptr;
  Request request_{};
  PendingStores pending_;
  std::optional<uint64_t> bulk_sector_;  // The last sector that this operation has copied.
};

}  // namespace warpwise::profile
