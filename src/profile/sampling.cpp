#include "profile/sampling.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace warpwise::profile {
namespace {

using records::Counter;

// Budgets and costs are in instructions of a warp. Ten million of them take about half a second to watch.
constexpr uint64_t kLaunchBudget = 40'000'000;
constexpr uint64_t kRepeatBudget = 10'000'000;
constexpr uint64_t kLateLaunchBudget = 400'000;  // For launches that keep differing, once the kernel has had its share.
constexpr uint64_t kCostOfLaunch = 5'000;

constexpr uint64_t kFewestBlocks = 16;
constexpr uint64_t kBlocksForEachTaken = 64;
constexpr uint64_t kMostTaken = 512;

// Primes, so that a short cycle in the launches shows as a disagreement.
constexpr std::array<uint64_t, 6> kPeriods{1, 3, 7, 17, 37, 79};
constexpr size_t kMostArguments = 16;
constexpr size_t kMostSeries = 4096;

bool agree(const records::KernelProfile& one, const records::KernelProfile& other) {
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= 0.02 * std::max(a, b); };
  return is_close(one.estimate.ns, other.estimate.ns) &&
         std::ranges::all_of(std::array{Counter::WarpInstructions, Counter::GlobalLoadSectors,
                                        Counter::GlobalStoreSectors, Counter::SharedWavefronts, Counter::AtomicSectors},
                             [&](Counter counter) { return is_close(one.counters[counter], other.counters[counter]); });
}

}  // namespace

engine::Dim3 in_clusters(const engine::Dim3& blocks, const engine::Dim3& cluster) {
  return {blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z};
}

BlockSample::BlockSample(const engine::Launch& launch, std::optional<uint64_t> budget)
    : cluster_(launch.cluster), grid_(in_clusters(launch.grid, cluster_)), budget_(budget.value_or(0)) {
  if (!budget || grid_.count() < kFewestBlocks) return;
  const uint64_t wanted = std::clamp<uint64_t>(grid_.count() / kBlocksForEachTaken, 2, kMostTaken);
  head_ = wanted / 2;
  for (size_t edges = 0; edges < kGroups - kInner; ++edges) {
    const auto side = [&](int axis) {
      const uint32_t last = grid_[axis] > 1 ? 1 : 0;
      return (edges >> axis & 1) != 0 ? last : grid_[axis] - last;
    };
    Stratum& stratum = strata_[kInner + edges];
    stratum.extent = {side(0), side(1), side(2)};
    stratum.size = stratum.extent.count() - (edges == 0 ? head_ : 0);
    stratum.taken = std::min(stratum.size, 1 + static_cast<uint64_t>(1.0 * wanted * stratum.size / grid_.count()));
    // Multiples of the golden ratio are spread evenly, and keep in step with no row length.
    stratum.step = std::llround(stratum.size / std::numbers::phi);
    while (std::gcd(stratum.step, stratum.size) != 1) ++stratum.step;
  }
}

size_t BlockSample::group_of(const engine::Dim3& cluster) const {
  if (head_ == 0) return kHead;
  size_t edges = 0;
  const auto inside = [&](int axis) {
    if (grid_[axis] == 1 || cluster[axis] + 1 != grid_[axis]) return cluster[axis];
    edges |= 1U << axis;
    return 0U;
  };
  const engine::Dim3 at{inside(0), inside(1), inside(2)};
  const Stratum& stratum = strata_[kInner + edges];
  const uint64_t index = stratum.extent.linear(at), first = edges == 0 ? head_ : 0;
  if (index < first) return kHead;
  return __uint128_t{index - first} * stratum.step % stratum.size < stratum.taken ? kInner + edges : kRest;
}

double BlockSample::weight(size_t group) const {
  if (!is_over_budget_ || group == kHead) return 1;
  return records::ratio(strata_[group].size, strata_[group].taken);
}

// The first block decides at once for a launch that is clearly large.
void BlockSample::add_inner(const engine::Dim3& block, uint64_t instructions) {
  const Stratum& inner = strata_[kInner];
  const double mean = inner.extent.linear(in_clusters(block, cluster_)) == head_ ? instructions * cluster_.count() : 0;
  const double least_mean = 1.0 * (inner_instructions_ += instructions) / inner.taken;
  if (std::max(mean, least_mean) * grid_.count() > budget_) is_over_budget_ = true;
}

RepeatedLaunches::Choice RepeatedLaunches::choose(const engine::Launch& launch, uint64_t stream) {
  const std::lock_guard lock(mutex_);
  Stream& history = streams_[stream];
  Choice choice{.budget = kLaunchBudget, .stream = stream};
  if (history.spent < kRepeatBudget) return choice;

  const engine::Dim3 &grid = launch.grid, &block = launch.block;
  const std::array<uint64_t, 7> key{grid.x, grid.y, grid.z, block.x, block.y, block.z, launch.dynamic_shared_bytes};
  if (series_count_ < kMostSeries || history.shapes.contains(key)) {
    Shape& shape = history.shapes[key];
    if (shape.by_arguments.size() < kMostArguments && series_count_ < kMostSeries)
      series_count_ += shape.by_arguments.try_emplace(launch.parameters).second ? 1 : 0;
    const auto same = shape.by_arguments.find(launch.parameters);
    choice.series = same != shape.by_arguments.end() ? &same->second : &shape.others;
  }
  if (choice.series != nullptr && choice.series->to_skip != 0) {
    --choice.series->to_skip;
    choice.stand_in = choice.series->latest;
  } else if (history.spent > kLaunchBudget) {
    choice.budget = kLateLaunchBudget;
  }
  return choice;
}

void RepeatedLaunches::learn(const Choice& choice, records::KernelProfile& profile) {
  const std::lock_guard lock(mutex_);
  streams_[choice.stream].spent += kCostOfLaunch + profile.counters[Counter::WarpInstructions];
  if (choice.series == nullptr) return;
  Series& series = *choice.series;
  const bool agrees = series.latest != nullptr && agree(*series.latest, profile);
  if (!agrees && series.agreements != 0) profile.doubts.insert(records::Doubt::UnevenSample);
  series.agreements = agrees ? std::min(series.agreements + 1, kPeriods.size() - 1) : 0;
  series.to_skip = kPeriods[series.agreements] - 1;
  auto stand_in = std::make_shared<records::KernelProfile>(profile);
  stand_in->coverage.watched_launches = stand_in->coverage.watched_blocks = 0;
  series.latest = std::move(stand_in);
}

}  // namespace warpwise::profile
