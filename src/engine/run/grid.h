#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/run/cluster.h"
#include "engine/run/worker.h"

namespace warpwise::engine {

// The values of Bank::Launch.
Buffer compute_launch_bank(const Launch& launch);

// Runs a launch on any number of worker threads, in time slices.
//
// A worker normally keeps one block resident and runs it to its end. More become resident only while all resident
// blocks have stopped making progress, so blocks that wait on each other finish even on one thread. Waiting blocks take
// turns, from the oldest again whenever one ends, since a block mostly waits for those that started before it.
//
// Where the order of blocks cannot show, each worker starts on a part of the grid of its own. That is the same part in
// every launch, so its data may still be in that core's cache.
class Grid {
 public:
  explicit Grid(Launch launch);

  // Works for a few milliseconds, on a thread with the default floating-point environment. Exactly one call returns
  // true: the launch is then over, and no other call is running a block.
  bool work(Observer* observer, Worker worker);
  // Whether one more worker would find something to do.
  bool has_work() const { return has_work_; }
  // Ends the launch early, as a fault does.
  void cancel() { cancelled_ = true; }
  // For the debugger, which runs the blocks itself and never calls work().
  void end_with(std::optional<Fault> fault) {
    has_work_ = false;
    fault_ = std::move(fault);
  }

  // The blocks that start from now on run on this tier, or in the interpreter if it is null or they have an observer.
  // The tier must outlive the launch.
  void use(const Tier* tier) { tier_ = tier; }
  // The fraction of the blocks that has not been started.
  double part_left();

  const Launch& launch() const { return launch_; }
  // Valid once the launch has finished.
  const std::optional<Fault>& fault() const { return fault_; }

 private:
  // A worker's share: a cluster, in progress or fresh, and the cluster indices to run in its storage afterwards.
  struct Share {
    std::unique_ptr<Cluster> cluster;
    bool under_way = false;
    uint64_t next = 0;
    uint64_t end = 0;
    uint64_t idle_in = 0;  // The last epoch in which its cluster had a turn and did not end.

    bool is_done() const { return !under_way && next == end; }
  };

  bool let_run_ahead(Observer& observer);
  std::optional<Share> take(uint64_t wanted, Worker worker);
  void give_clusters(Share& share, uint64_t wanted, Worker worker);
  bool may_admit() const;
  void start_epoch();
  Cluster::Progress run(Share& share, Observer* observer);
  bool hand_back(Share share, Cluster::Progress progress);
  void fail(Fault fault, Share& share, Worker worker);

  const Launch launch_;
  const uint64_t max_resident_;
  std::once_flag prepared_;
  Buffer launch_bank_;
  std::atomic<bool> has_work_ = true;
  std::atomic<bool> cancelled_ = false;
  std::atomic<const Tier*> tier_ = nullptr;

  std::mutex mutex_;
  std::map<uint64_t, uint64_t> unstarted_;  // Ranges of cluster indices, from start to end.
  std::map<uint64_t, Share> suspended_;     // By the index after their cluster's.
  uint64_t last_resumed_ = 0;
  std::vector<std::unique_ptr<Cluster>> spare_;
  std::atomic<uint64_t> running_ = 0;
  // An epoch lasts until a block ends, or more are admitted.
  uint64_t epoch_ = 1;
  uint64_t idle_clusters_ = 0;
  uint64_t idle_turns_ = 0;  // Grows with each turn that ends no block.
  uint64_t admissions_ = 0;  // How many clusters to start before any suspended one resumes.
  bool finished_ = false;
  std::optional<Fault> fault_;
  uint64_t faulted_cluster_ = UINT64_MAX;
  std::chrono::steady_clock::time_point deadline_;  // For the clusters before that one.
};

}  // namespace warpwise::engine
