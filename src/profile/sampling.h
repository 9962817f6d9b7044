// Which blocks and launches are watched once there are too many. Every choice depends on counts alone, never on time or
// on the order in which blocks end, so that a run gives the same figures each time.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "engine/run/launch.h"
#include "records/profile.h"

namespace warpwise::profile {

// An extent or a position, counted in clusters instead of blocks.
engine::Dim3 in_clusters(const engine::Dim3& blocks, const engine::Dim3& cluster);

// Divides a grid into groups, each of which stands for a known number of blocks. All blocks are watched until those of
// the sample show that the launch is over its budget. From then on the rest run unwatched, and their counts are
// dropped. Where blocks work together in clusters, whole clusters take their place.
class BlockSample {
 public:
  static constexpr size_t kRest = 0;
  // The first blocks, which stand only for themselves: they often do more than the others.
  static constexpr size_t kHead = 1;
  // The last block along an axis is often partly idle, so each combination of such axes has a group after this one.
  static constexpr size_t kInner = 2;
  static constexpr size_t kGroups = kInner + 8;

  // The budget is in instructions of a warp. Without one, all blocks are in the head.
  BlockSample(const engine::Launch& launch, std::optional<uint64_t> budget);

  size_t group_of(const engine::Dim3& cluster) const;
  // How many blocks each one of the group stands for.
  double weight(size_t group) const;
  // Call as a block of kInner ends.
  void add_inner(const engine::Dim3& block, uint64_t instructions);
  bool is_over_budget() const { return is_over_budget_; }

 private:
  struct Stratum {
    engine::Dim3 extent;
    uint64_t size = 0;
    uint64_t taken = 0;
    uint64_t step = 1;
  };

  const engine::Dim3 cluster_;
  const engine::Dim3 grid_;  // In clusters.
  const uint64_t budget_;
  uint64_t head_ = 0;  // Zero if there is no sample.
  std::array<Stratum, kGroups> strata_;
  std::atomic<uint64_t> inner_instructions_ = 0;
  std::atomic<bool> is_over_budget_ = false;
};

// The launches of one kernel. Past a budget, and while like launches agree, ever fewer of them are watched.
class RepeatedLaunches {
  struct Series;

 public:
  struct Choice {
    std::shared_ptr<const records::KernelProfile> stand_in;  // If set, the launch is not watched.
    uint64_t budget = 0;                                     // Otherwise, for its BlockSample.
    uint64_t stream = 0;
    Series* series = nullptr;
  };

  // Call as the launch starts. Each stream is on its own, since only there is the order of launches fixed.
  Choice choose(const engine::Launch& launch, uint64_t stream);
  // Call with what was found in a watched launch, which may gain a doubt.
  void learn(const Choice& choice, records::KernelProfile& profile);

 private:
  struct Series {
    std::shared_ptr<const records::KernelProfile> latest;
    size_t agreements = 0;
    uint64_t to_skip = 0;
  };
  // Launches are alike if their arguments are equal too. But where those keep changing, they are taken for step
  // numbers.
  struct Shape {
    std::map<std::vector<std::byte>, Series> by_arguments;
    Series others;
  };
  struct Stream {
    uint64_t spent = 0;
    std::map<std::array<uint64_t, 7>, Shape> shapes;
  };

  std::mutex mutex_;
  std::map<uint64_t, Stream> streams_;
  size_t series_count_ = 0;
};

}  // namespace warpwise::profile
