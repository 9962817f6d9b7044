#include "profile/launch_profiler.h"

#include <cmath>

#include "gpus/calculator.h"
#include "profile/diagnosis.h"
#include "support/symbols.h"

namespace warpwise::profile {
namespace {

// What ptxas has put on the stack beyond the kernel's own arrays. With calls, spills cannot be told from their frames.
uint64_t spill_bytes(const engine::Kernel& kernel, uint64_t local_bytes) {
  constexpr uint64_t kFrameAlignment = 16;
  if (kernel.routines.size() > 1) return 0;
  uint64_t declared = 0;
  for (const ptx::Variable& variable : kernel.entry().body.variables) {
    if (variable.space == ptx::Space::Local) declared += engine::round_up(variable.size, kFrameAlignment);
  }
  return local_bytes - std::min(declared, local_bytes);
}

// Whether the blocks of a sample differ so much that their mean could be 5% off.
bool is_uneven(const Measurement& sample) {
  const double count = sample.blocks.count, mean = sample.blocks.instructions / count;
  return (sample.squared_instructions / count - mean * mean) / count > std::pow(0.05 * mean, 2);
}

// A place that is busy in one block of a sample is not busy in all the blocks that this stands for. So a place is only
// taken to be as busy as the grid's first blocks confirm.
void confirm_contention(Measurement& total, const Measurement& head) {
  if (head.atomic_cycles.empty()) return;
  for (size_t i = 0; i < total.atomic_cycles.size(); ++i) {
    const double by_head = head.atomic_cycles[i] * total.blocks.count / head.blocks.count;
    total.atomic_cycles[i] = std::min(total.atomic_cycles[i], by_head);
  }
}

}  // namespace

// Passes each block on to the observer of its group.
class LaunchProfiler::Worker final : public engine::Observer {
 public:
  explicit Worker(LaunchProfiler& owner)
      : owner_(owner), clusters_(in_clusters(owner.launch_.grid, owner.launch_.cluster)) {}

  engine::Observer* observer_of(const engine::Dim3& cluster) override {
    reached = std::max(reached, clusters_.linear(cluster) + 1);
    if (owner_.state_ == nullptr) return nullptr;
    const BlockSample& sample = owner_.state_->sample;
    const size_t group = sample.group_of(cluster);
    if (group == BlockSample::kRest && sample.is_over_budget()) return nullptr;
    if (observers[group] == nullptr) observers[group] = owner_.take_observer(group);
    return observers[group].get();
  }

  uint64_t reached = 0;
  std::array<std::unique_ptr<CountingObserver>, BlockSample::kGroups> observers;

 private:
  LaunchProfiler& owner_;
  engine::Dim3 clusters_;
};

KernelProfiler::KernelProfiler(const engine::Kernel& kernel, const ptx::ResourceTable& assembled)
    : signature(support::demangled(kernel.name())), plan(kernel, assembled) {}

records::LaunchFacts describe(const engine::Launch& launch, const Resources& resources, const Card& card) {
  records::LaunchFacts facts{.grid = {launch.grid.x, launch.grid.y, launch.grid.z},
                             .block = {launch.block.x, launch.block.y, launch.block.z},
                             .registers_per_thread = resources.registers,
                             .static_shared_bytes = launch.kernel->static_shared_bytes,
                             .dynamic_shared_bytes = launch.dynamic_shared_bytes,
                             .local_bytes = resources.local_bytes,
                             .spill_bytes = spill_bytes(*launch.kernel, resources.local_bytes),
                             .carveout_percent = resources.carveout_percent};
  const gpus::Occupancy occupancy =
      gpus::Calculator(card.model)
          .occupancy({facts.threads(), resources.registers, facts.shared_bytes(), resources.carveout_percent});
  facts.blocks_per_sm = occupancy.blocks;
  facts.max_warps_per_sm = occupancy.warps;
  facts.occupancy = occupancy.fraction();
  facts.occupancy_limiter = name_of(occupancy.limiter());
  facts.waves = records::ratio(facts.blocks(), occupancy.blocks * card.multiprocessors);
  facts.is_opencl = records::language_of(launch.kernel->entry().module->text()) == records::Language::OpenCl;
  return facts;
}

LaunchProfiler::LaunchProfiler(std::shared_ptr<KernelProfiler> kernel, const engine::Launch& launch, uint64_t stream,
                               bool is_exact)
    : kernel_(std::move(kernel)),
      launch_(launch),
      choice_(is_exact ? RepeatedLaunches::Choice() : kernel_->repeats.choose(launch, stream)) {
  if (choice_.stand_in != nullptr) return;
  // No block stands for another if they share a queue or wait in a chain.
  const bool may_sample = !is_exact && !kernel_->plan.has_queue && !kernel_->plan.hands_off;
  state_ = std::make_unique<LaunchState>(launch, may_sample ? std::optional(choice_.budget) : std::nullopt,
                                         kernel_->plan.sites.size());
}

LaunchProfiler::~LaunchProfiler() = default;

engine::Observer& LaunchProfiler::borrow() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return *workers_.emplace_back(std::make_unique<Worker>(*this));
  Worker* worker = idle_.back();
  idle_.pop_back();
  return *worker;
}

void LaunchProfiler::give_back(engine::Observer& observer) {
  auto& worker = static_cast<Worker&>(observer);
  const std::lock_guard lock(mutex_);
  reached_clusters_ = std::max(reached_clusters_.load(), worker.reached);
  idle_.push_back(&worker);
}

double LaunchProfiler::progress() const {
  return records::ratio(reached_clusters_ * launch_.cluster.count(), launch_.grid.count());
}

std::unique_ptr<CountingObserver> LaunchProfiler::take_observer(size_t group) {
  const std::lock_guard lock(kernel_->mutex_);
  if (kernel_->spare_.empty()) kernel_->spare_.push_back(std::make_unique<CountingObserver>(kernel_->plan));
  std::unique_ptr<CountingObserver> observer = std::move(kernel_->spare_.back());
  kernel_->spare_.pop_back();
  observer->attach(*state_, group);
  return observer;
}

std::array<Measurement, BlockSample::kGroups> LaunchProfiler::collect() {
  std::array<Measurement, BlockSample::kGroups> groups;
  for (const std::unique_ptr<Worker>& worker : workers_) {
    for (size_t group = 0; group < groups.size(); ++group) {
      if (worker->observers[group] == nullptr) continue;
      groups[group].add(worker->observers[group]->drain(), 1);
      const std::lock_guard lock(kernel_->mutex_);
      kernel_->spare_.push_back(std::move(worker->observers[group]));
    }
  }
  return groups;
}

records::KernelProfile LaunchProfiler::measure(const records::LaunchFacts& facts, const Card& card,
                                               const MemoryKinds& kind_at) {
  const CountingPlan& plan = kernel_->plan;
  const auto groups = collect();
  const bool is_sampled = state_->sample.is_over_budget();
  records::KernelProfile profile{
      .signature = kernel_->signature, .launches = 1, .launch = facts, .coverage = {facts.blocks(), 0, 1}};
  Measurement measured;
  for (size_t group = is_sampled ? BlockSample::kHead : BlockSample::kRest; group < groups.size(); ++group) {
    measured.add(groups[group], state_->sample.weight(group));
    profile.coverage.watched_blocks += groups[group].blocks.count;
  }
  if (is_sampled) {
    confirm_contention(measured, groups[BlockSample::kHead]);
    if (is_uneven(groups[BlockSample::kInner])) profile.doubts.insert(records::Doubt::UnevenSample);
  } else {
    state_->by_sample.read.add(state_->by_rest.read);
    state_->by_sample.written.add(state_->by_rest.written);
    profile.coverage.watched_blocks = facts.blocks();
  }

  const double weight = records::ratio(facts.blocks(), profile.coverage.watched_blocks);
  const CacheTraffic traffic = settle_caches(measured, plan, state_->by_sample, weight, facts, card, kind_at);
  // How far one block has to look back for a result, or to follow links that other blocks would shorten, is an accident
  // of their order here.
  const bool runs_ahead =
      traffic.follows_changes && measured.longest_delay.cycles > 8 * measured.blocks.delay.cycles / facts.blocks();
  if ((plan.waits && !plan.hands_off) || runs_ahead) {
    measured.longest_delay = {};
    measured.most_instructions = 0;
  }
  const Workload work(measured, traffic, facts, card);
  profile.counters = work.counters;
  profile.estimate = estimate(work, card);
  profile.launch.estimated_ns = profile.estimate.ns;
  for (size_t i = 0; i < measured.lines.size(); ++i) {
    if (measured.lines[i].counters.values != records::Counters().values)
      profile.lines[plan.lines[i].location] = std::move(measured.lines[i]);
  }
  if (measured.has_queue) profile.doubts.insert(records::Doubt::WorkQueue);
  if (plan.waits || runs_ahead) profile.doubts.insert(records::Doubt::Waits);
  if (measured.has_called_runtime) profile.doubts.insert(records::Doubt::RuntimeCalls);
  if (traffic.has_managed) profile.doubts.insert(records::Doubt::ManagedMemory);
  diagnose(profile, plan, work, PaddingFinder(launch_, plan, state_->first_block, measured.sites), card);
  return profile;
}

std::shared_ptr<const records::KernelProfile> LaunchProfiler::finish(const records::LaunchFacts& facts,
                                                                     const Card& card, const MemoryKinds& kind_at,
                                                                     bool has_faulted) {
  const bool is_whole = !has_faulted && progress() == 1;
  if (state_ == nullptr && is_whole) return choice_.stand_in;
  records::KernelProfile profile =
      state_ != nullptr ? measure(facts, card, kind_at)
                        : records::KernelProfile{.signature = kernel_->signature, .launches = 1, .launch = facts};
  state_.reset();
  if (is_whole) {
    kernel_->repeats.learn(choice_, profile);
  } else {
    profile.faulted_launches = 1;
    profile.advice.clear();
  }
  return std::make_shared<const records::KernelProfile>(std::move(profile));
}

}  // namespace warpwise::profile
