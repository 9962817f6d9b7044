#include "engine/run/grid.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace warpwise::engine {
namespace {

using Clock = std::chrono::steady_clock;
using Progress = Cluster::Progress;

constexpr auto kSlice = std::chrono::milliseconds(4);
// A worker takes several quick blocks at once, so that its share lasts about this long.
constexpr auto kShareTime = std::chrono::microseconds(100);
constexpr uint64_t kLargestShare = 1 << 16;
// Shares shrink towards the end, so that the workers finish together. Small ones break up sequential memory access.
constexpr uint64_t kSharesLeftPerWorker = 4;
// Slow blocks can follow quick ones, so a worker checks the clock within a share, and hands back the blocks that do not
// fit in its time slice.
constexpr int kBlocksPerLook = 16;
// Blocks that stall as soon as they start form a chain, which one worker runs faster than several. The others rest.
constexpr auto kAtOnce = std::chrono::microseconds(3);
constexpr auto kRest = std::chrono::microseconds(200);
// A stalled turn is this much better evidence than a busy one that a block is waiting.
constexpr uint64_t kStallWeight = 8;
// After a fault, earlier blocks have this long to show one of their own.
constexpr auto kTimeAfterFault = std::chrono::seconds(1);

}  // namespace

Buffer compute_launch_bank(const Launch& launch) {
  Buffer bank(launch.kernel->per_launch.register_bytes);
  Block block{.launch = &launch};
  Warp warp{.block = &block, .memory = launch.memory};
  warp.bank(Bank::Launch) = bank.data();
  for (const Op& op : launch.kernel->per_launch.ops) op.run[0](op, warp);
  return bank;
}

Grid::Grid(Launch launch)
    : launch_(std::move(launch)),
      max_resident_(std::max<uint64_t>(launch_.max_resident_blocks / launch_.cluster.count(), 1)) {
  unstarted_[0] = launch_.grid.count() / launch_.cluster.count();
}

bool Grid::work(Observer* observer, Worker worker) {
  if (launch_.kernel->may_wait || !launch_.kernel->system_functions.empty()) worker = {};
  const Clock::time_point start = Clock::now();
  uint64_t wanted = 1;
  for (Clock::time_point now = start; now - start < kSlice;) {
    if (observer != nullptr && let_run_ahead(*observer)) return true;
    std::optional<Share> share = take(wanted, worker);
    if (!share) break;
    const bool is_new = !share->under_way;
    Progress progress = Progress::Done;
    try {
      do {
        progress = run(*share, observer);
      } while (progress != Progress::Stalled && !share->is_done() && !cancelled_ && Clock::now() - now < kSlice);
    } catch (Fault& fault) {
      fail(std::move(fault), *share, worker);
      progress = Progress::Done;
    } catch (const std::bad_alloc&) {
      fail({Fault::Kind::OutOfMemory, "the machine has no memory left for the kernel's threads"}, *share, {});
    }
    if (hand_back(std::move(*share), progress)) return true;
    const Clock::time_point before = std::exchange(now, Clock::now());
    if (progress == Progress::Stalled && running_ != 0) {  // The other worker may need this core.
      const bool has_stalled_at_once = is_new && now - before < kAtOnce;
      has_stalled_at_once ? std::this_thread::sleep_for(kRest) : std::this_thread::yield();
    }
    // A block that others may wait for should not queue behind other blocks in a share.
    if (!launch_.kernel->may_wait)
      wanted = now - before < kShareTime ? std::min(wanted * 2, kLargestShare) : (wanted + 1) / 2;
  }
  return false;
}

// True if the launch is over. An observer that does run ahead has the grid to itself.
bool Grid::let_run_ahead(Observer& observer) {
  std::unique_lock lock(mutex_);
  if (running_ != 0 || !suspended_.empty() || unstarted_.empty() || cancelled_) return false;
  const auto [first, end] = *unstarted_.begin();
  lock.unlock();
  const uint64_t done = observer.run_ahead(first, end);
  if (done == 0) return false;
  lock.lock();
  unstarted_.erase(first);
  if (first + done != end) unstarted_[first + done] = end;
  has_work_ = !unstarted_.empty();
  return finished_ = unstarted_.empty();
}

double Grid::part_left() {
  const std::lock_guard lock(mutex_);
  uint64_t left = 0;
  for (const auto& [start, end] : unstarted_) left += end - start;
  return static_cast<double>(left * launch_.cluster.count()) / static_cast<double>(launch_.grid.count());
}

bool Grid::may_admit() const { return !unstarted_.empty() && running_ + suspended_.size() < max_resident_; }

void Grid::start_epoch() {
  ++epoch_;
  idle_clusters_ = idle_turns_ = 0;
}

std::optional<Grid::Share> Grid::take(uint64_t wanted, Worker worker) {
  const std::lock_guard lock(mutex_);
  if (finished_ || (suspended_.empty() && !may_admit())) return std::nullopt;
  // A cluster that another worker has been running for the whole epoch may be about to release the others.
  if (launch_.kernel->may_wait && !suspended_.empty() && idle_clusters_ == running_ + suspended_.size() &&
      idle_turns_ >= kStallWeight * suspended_.size()) {
    admissions_ = suspended_.size();  // Doubling keeps a grid-wide barrier linear in the number of blocks.
    start_epoch();
  }

  Share share;
  if (suspended_.empty() || (admissions_ != 0 && may_admit())) {
    admissions_ -= std::min<uint64_t>(admissions_, 1);
    give_clusters(share, wanted, worker);
    if (!spare_.empty()) {
      share.cluster = std::move(spare_.back());
      spare_.pop_back();
    }
  } else {
    const auto later = suspended_.upper_bound(last_resumed_);
    share = std::move(suspended_.extract(later != suspended_.end() ? later : suspended_.begin()).mapped());
    last_resumed_ = share.next;
  }
  ++running_;
  has_work_ = !suspended_.empty() || may_admit();
  return share;
}

// From the worker's own part, or else the first that are left.
void Grid::give_clusters(Share& share, uint64_t wanted, Worker worker) {
  const uint64_t part = round_up(launch_.grid.count() / launch_.cluster.count(), worker.count) / worker.count;
  const uint64_t home = part * worker.index;
  auto range = std::ranges::find_if(unstarted_, [&](const auto& each) { return each.second > home; });
  const bool is_own = range != unstarted_.end() && range->first < home + part;
  if (!is_own) range = unstarted_.begin();
  const uint64_t end = range->second;
  share.next = is_own ? std::max(range->first, home) : range->first;
  const uint64_t left = (is_own ? std::min(end, home + part) : end) - share.next;
  const uint64_t takers = is_own && worker.count > 1 ? 1 : running_ + 1;
  share.end = share.next + std::clamp<uint64_t>(left / (kSharesLeftPerWorker * takers), 1, wanted);
  range->second = share.next;
  if (range->first == range->second) unstarted_.erase(range);
  if (share.end != end) unstarted_[share.end] = end;
}

Progress Grid::run(Share& share, Observer* observer) {
  std::call_once(prepared_, [this] { launch_bank_ = compute_launch_bank(launch_); });
  if (!share.cluster) share.cluster = std::make_unique<Cluster>(launch_, launch_bank_.data());
  for (int left = kBlocksPerLook; left > 0 && !cancelled_ && !share.is_done(); --left) {
    if (!share.under_way) share.cluster->start(share.next++, observer, tier_);
    const Progress progress = share.cluster->run(observer);
    share.under_way = progress != Progress::Done;
    if (share.under_way) return progress;
  }
  return Progress::Done;
}

// True if the launch is over.
bool Grid::hand_back(Share share, Progress progress) {
  const std::lock_guard lock(mutex_);
  --running_;
  if (share.next != share.end) unstarted_[share.next] = share.end;
  if (progress == Progress::Done) {
    start_epoch();
    admissions_ = last_resumed_ = 0;
    if (share.cluster) spare_.push_back(std::move(share.cluster));
  } else {
    idle_turns_ += progress == Progress::Stalled ? kStallWeight : 1;
    idle_clusters_ += std::exchange(share.idle_in, epoch_) != epoch_ ? 1 : 0;
    share.end = share.next;
    suspended_[share.end] = std::move(share);
  }
  if (fault_) {
    unstarted_.erase(unstarted_.lower_bound(faulted_cluster_), unstarted_.end());
    suspended_.erase(suspended_.upper_bound(faulted_cluster_), suspended_.end());
    if (Clock::now() >= deadline_) cancelled_ = true;
  }
  if (cancelled_) {
    unstarted_.clear();
    suspended_.clear();
  }
  has_work_ = !suspended_.empty() || may_admit();
  finished_ = running_ == 0 && !has_work_;
  if (finished_) spare_.clear();
  return finished_;
}

// The lowest block's fault is kept, so that most runs report the same one. With several parts, that block may not have
// started yet.
void Grid::fail(Fault fault, Share& share, Worker worker) {
  const std::lock_guard lock(mutex_);
  if (worker.count == 1) cancelled_ = true;
  if (!fault_) deadline_ = Clock::now() + kTimeAfterFault;
  if (!fault_ || launch_.grid.linear(fault.block) < launch_.grid.linear(fault_->block)) fault_ = std::move(fault);
  faulted_cluster_ = std::min(faulted_cluster_, share.next - 1);
  share.cluster.reset();
}

}  // namespace warpwise::engine
