#include "jit/contest.h"

#include <algorithm>
#include <ctime>
#include <span>
#include <utility>

namespace warpwise::jit {
namespace {

constexpr double kWastedPart = 0.01;
constexpr double kCreditForEntrant = 1e-3;
// Long enough for an entrant's code and branch history to be in the processor again.
constexpr double kSecondsEach = 50e-6;
constexpr uint32_t kMaxBlocksEach = 64;
// What a match costs besides its blocks: each entrant's state is set up anew, and the clock is a system call.
constexpr double kSecondsToSwitch = 20e-6;
constexpr double kDecay = 0.9;
// The entrants run different blocks, so one match, or a narrow lead, may be luck.
constexpr size_t kMatchesBeforeChange = 4;
constexpr double kClearLead = 0.9;

}  // namespace

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

class Contest::Runner final : public engine::ClusterRunner {
 public:
  Runner(const Contest& contest, engine::Cluster& cluster) : contest_(contest), cluster_(cluster) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() override {
    if (is_judge_) contest_.is_judged_ = false;
  }

  // The entrants' runners cannot share a cluster, since each remembers where its local memory is.
  void start() override {
    is_judge_ = is_judge_ || contest_.try_judging();
    const size_t entrant = is_judge_ ? contest_.next_in_match() : contest_.champion_.load();
    if (std::exchange(entrant_, entrant) != entrant) current_ = contest_.entrants_[entrant]->make_runner(cluster_);
    seconds_ = 0;
    current_->start();
  }

  Outcome run() override {
    if (!is_judge_) return current_->run();
    const double start = thread_seconds();
    const Outcome outcome = current_->run();
    seconds_ += thread_seconds() - start;
    if (outcome != Outcome::Busy && contest_.record(seconds_)) contest_.is_judged_ = is_judge_ = false;
    return outcome;
  }

  engine::Interpreter::Turn run_warp(engine::Interpreter& warp) override { return current_->run_warp(warp); }
  void show_place(engine::Interpreter& warp) override { current_->show_place(warp); }

 private:
  const Contest& contest_;
  engine::Cluster& cluster_;
  std::unique_ptr<engine::ClusterRunner> current_;
  size_t entrant_ = kMaxEntrants;
  bool is_judge_ = false;
  double seconds_ = 0;
};

void Contest::add(std::unique_ptr<CompiledKernel> entrant) {
  entrants_.at(size_) = std::move(entrant);
  if (++size_ > 1) credit_ += kCreditForEntrant;
}

void Contest::add_time(double seconds) {
  if (size_ > 1) credit_ += kWastedPart * seconds;
}

std::unique_ptr<engine::ClusterRunner> Contest::make_runner(engine::Cluster& cluster) const {
  return std::make_unique<Runner>(*this, cluster);
}

bool Contest::try_judging() const {
  if (credit_ <= 0 || is_judged_ || is_judged_.exchange(true)) return false;
  if (match_.entrants != size_) match_ = {.entrants = size_};
  return true;
}

size_t Contest::next_in_match() const {
  return (match_.number + match_.blocks_done / match_.blocks_each) % match_.entrants;
}

bool Contest::record(double seconds) const {
  match_.seconds[next_in_match()] += seconds;
  if (++match_.blocks_done < match_.blocks_each * match_.entrants) return false;

  const auto times = std::span(match_.seconds).first(match_.entrants);
  const auto scores = std::span(match_.scores).first(match_.entrants);
  for (size_t i = 0; i < scores.size(); ++i) scores[i] = kDecay * scores[i] + times[i];
  const size_t leader = std::ranges::min_element(scores) - scores.begin();
  if (match_.number + 1 >= kMatchesBeforeChange && scores[leader] < kClearLead * scores[champion_]) champion_ = leader;
  for (const double time : times) credit_ -= std::max(time - times[champion_], 0.0) + kSecondsToSwitch;
  const double best = std::ranges::min(times);
  const uint32_t blocks_each =
      best < kSecondsEach ? std::min(2 * match_.blocks_each, kMaxBlocksEach) : match_.blocks_each;
  match_ = {
      .entrants = match_.entrants, .blocks_each = blocks_each, .number = match_.number + 1, .scores = match_.scores};
  return true;
}

}  // namespace warpwise::jit
