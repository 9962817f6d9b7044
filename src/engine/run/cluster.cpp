#include "engine/run/cluster.h"

#include <algorithm>

namespace warpwise::engine {
namespace {

// One round in which every warp spins can still hide a hand-off between them.
constexpr int kRoundsToStall = 2;

}  // namespace

size_t shared_memory_bytes(const Launch& launch) {
  return round_up(launch.kernel->dynamic_shared_start + launch.dynamic_shared_bytes, kSharedGranule);
}

Cluster::Cluster(const Launch& launch, std::byte* launch_bank)
    : launch_(launch),
      cluster_grid_{launch.grid.x / launch.cluster.x, launch.grid.y / launch.cluster.y,
                    launch.grid.z / launch.cluster.z},
      warps_per_block_(launch.warps_per_block()),
      scratch_(launch.kernel->max_register_bytes),
      blocks_(launch.cluster.count()) {
  const Kernel& kernel = *launch.kernel;
  warps_.reserve(blocks_.size() * warps_per_block_);
  for (Block& block : blocks_) {
    block.launch = &launch;
    block.cluster = blocks_;
    block.rank = &block - blocks_.data();
    block.shared = Buffer(shared_memory_bytes(launch));
    block.invariants = Buffer(kernel.per_block.register_bytes);
    for (uint32_t warp = 0; warp < warps_per_block_; ++warp)
      warps_.emplace_back(block, warp, launch_bank, scratch_.data());
  }
}

void Cluster::start(uint64_t index, Observer* observer, const Tier* tier) {
  if (observer != nullptr) index = observer->choose_cluster(launch_, index);
  // Dividing takes as long as a light block's first slice, and the next in the row needs none.
  const bool is_next = index == cluster_grid_.linear(position_) + 1 && position_.x + 1 < cluster_grid_.x;
  // Field by field. A wider load of what was just stored would wait until the last block's stores have reached memory.
  if (is_next) {
    ++position_.x;
  } else {
    position_ = cluster_grid_.position(index);
  }
  if (observer != nullptr) observer = observer->observer_of(position_);
  const Dim3& shape = launch_.cluster;
  for (Block& block : blocks_) {
    const Dim3 inside = block.rank == 0 ? Dim3{0, 0, 0} : shape.position(block.rank);
    block.start({position_.x * shape.x + inside.x, position_.y * shape.y + inside.y, position_.z * shape.z + inside.z});
    block.observer = observer;
    for (const Op& op : launch_.kernel->per_block.ops) op.run[0](op, warp_of(block, 0).warp());
    if (observer != nullptr) observer->on_block_start(block);
  }
  mode_ = tier == nullptr || observer != nullptr ? Mode::Interpreted : Mode::Compiled;
  if (mode_ == Mode::Interpreted) {
    runner_.reset();
    for (Interpreter& warp : warps_) warp.start();
  } else {
    if (!runner_) runner_ = tier->make_runner(*this);
    runner_->start();
  }
}

Cluster::Progress Cluster::run(Observer* observer) {
  if (mode_ == Mode::Compiled) {
    const ClusterRunner::Outcome outcome = runner_->run();
    if (outcome == ClusterRunner::Outcome::Done) return Progress::Done;
    if (outcome == ClusterRunner::Outcome::Busy) return Progress::Busy;
    mode_ = Mode::CompiledByWarps;
  }
  if (observer != nullptr) observer = observer->observer_of(position_);
  for (Block& block : blocks_) block.observer = observer;
  for (int stalled_rounds = 0; stalled_rounds < kRoundsToStall;) {
    bool moved = false;
    bool paused = false;
    uint32_t live = 0;
    for (Block& block : blocks_) {
      const uint32_t runnable = block.runnable_warps;
      for (uint32_t left = runnable; left != 0;) {
        const int index = observer != nullptr ? observer->choose_warp(left) : first_lane(left);
        left &= ~lane_bit(index);
        Interpreter& warp = warp_of(block, index);
        const Interpreter::Turn turn = mode_ == Mode::Interpreted ? warp.run(observer) : runner_->run_warp(warp);
        moved |= turn != Interpreter::Turn::Spinning;
        paused |= turn != Interpreter::Turn::Blocked;
      }
      if (observer != nullptr && runnable != 0 && block.live_warps == 0) observer->on_block_end(block);
      require_progress(block);
      live |= block.live_warps;
    }
    if (live == 0) return Progress::Done;
    if (paused && moved) return Progress::Busy;
    stalled_rounds = paused ? stalled_rounds + 1 : 0;
  }
  return Progress::Stalled;
}

void Cluster::require_progress(const Block& block) {
  if (block.live_warps == 0 || block.runnable_warps != 0) return;
  Fault fault(
      Fault::Kind::MissingThreads,
      "every thread of the block waits at a barrier that too few reach; check the barriers' numbers and counts");
  Interpreter& warp = warp_of(block, first_lane(block.live_warps));
  if (mode_ != Mode::Interpreted) runner_->show_place(warp);
  warp.add_place(fault);
  throw fault;
}

}  // namespace warpwise::engine
