#include "profile/diagnosis.h"

#include <cmath>
#include <map>

#include "profile/cure.h"

namespace warpwise::profile {
namespace {

using records::Advice;
using records::Counter;
using records::Counters;
using records::Doubt;
using records::LineProfile;
using records::ratio;
using records::Slowdown;
using records::SourceLocation;
using records::Unit;

// An access is wasteful from this multiple of its ideal cost. A mere misalignment stays below it.
constexpr double kWasteful = 1.5;

// The thresholds that a fix has to reach to be reported. Either is enough.
struct Bar {
  double time;    // It saves this share of the kernel's time, excluding the launch.
  double relief;  // It relieves a unit of this share of the busiest one's load, so would pay in a larger launch.
};
constexpr Bar kForPlainWaste{0.05, 0.15};
constexpr Bar kForRestructuring{0.2, 2};
constexpr Bar kAlways{0, 0};

class Doctor {
 public:
  Doctor(records::KernelProfile& kernel, const CountingPlan& plan, const Workload& work, const PaddingFinder& paddings,
         const Card& card)
      : kernel_(kernel), work_(work), paddings_(paddings), card_(card), warps_(work.blocks * work.warps_per_block) {
    for (const CountingPlan::Line& line : plan.lines) lines_[line.location] = &line;
  }

  void run() && {
    for (const auto& [location, line] : kernel_.lines) {
      check_loads(location, line);
      check_stores(location, line.counters);
      check_banks(location, line);
      check_retries(location, line.counters);
      check_constants(location, line.counters);
      check_arithmetic(location, line.counters);
    }
    check_reuse();
    check_shared_reuse();
    check_rereads();
    check_lanes();
    check_spills();
    check_local_memory();
    check_atomics();
    check_handoffs();
    check_occupancy();
    check_grid();
    check_idle_blocks();
  }

 private:
  Cure cure() const { return {work_}; }
  double total(Counter counter) const { return static_cast<double>(work_.counters[counter]); }
  double saving(const Workload& cured) const { return kernel_.estimate.ns - estimate(cured, card_).ns; }

  const std::pair<const SourceLocation, LineProfile>& line_with_most(Counter counter) const {
    return *std::ranges::max_element(kernel_.lines, {},
                                     [&](const auto& entry) { return entry.second.counters[counter]; });
  }

  bool has(Slowdown problem) const { return std::ranges::count(kernel_.advice, problem, &Advice::problem) != 0; }

  // How a library lays out its shared memory and its branches is not up to the caller, but where the data lies is.
  bool is_up_to_user(Slowdown problem, const SourceLocation& location) const {
    if (location.line == 0) return !kernel_.is_of_library();
    const CountingPlan::Line& line = *lines_.at(location);
    return line.is_users && (!line.calls_library || problem == Slowdown::ScatteredLoads ||
                             problem == Slowdown::ScatteredStores || problem == Slowdown::Spills);
  }

  // The estimate is unsure if a rough part of the model makes a fifth of it.
  void doubt_if_it_matters(Doubt doubt, const Workload& without) {
    if (std::abs(saving(without)) > 0.2 * (kernel_.estimate.ns - kernel_.estimate.unit_ns[Unit::Launch]))
      kernel_.doubts.insert(doubt);
  }

  void advise(Slowdown problem, const SourceLocation& location, const Workload& cured, Bar bar,
              std::optional<records::Padding> padding = {}) {
    if (!is_up_to_user(problem, location)) return;
    const records::Estimate& before = kernel_.estimate;
    const records::Estimate after = estimate(cured, card_);
    double busiest = 0;
    double relief = 0;
    for (const Unit unit : before.unit_ns.keys()) {
      if (unit == Unit::Launch || unit == Unit::Latency || unit == Unit::BlockStarts) continue;
      busiest = std::max(busiest, before.unit_ns[unit]);
      relief = std::max(relief, before.unit_ns[unit] - after.unit_ns[unit]);
    }
    const double saved = std::max(before.ns - after.ns, 0.0);
    if (saved >= bar.time * (before.ns - before.unit_ns[Unit::Launch]) ||
        (relief > 0 && relief >= bar.relief * busiest))
      kernel_.advice.push_back({.problem = problem, .location = location, .saved_ns = saved, .padding = padding});
  }

  // Empty unless the sectors are wasteful. Loads and stores share a line's passes.
  std::optional<Cure> coalesce(const Counters& line, Counter sectors, Counter ideal) const {
    if (line[sectors] == 0 || line[sectors] < kWasteful * line[ideal]) return std::nullopt;
    const double all_waste = line[Counter::GlobalLoadSectors] + line[Counter::GlobalStoreSectors] -
                             line[Counter::GlobalLoadIdealSectors] - line[Counter::GlobalStoreIdealSectors];
    const double further_passes = line[Counter::L1Passes] - kFewestGlobalPasses * (line[Counter::GlobalLoadRequests] +
                                                                                   line[Counter::GlobalStoreRequests]);
    Cure cured = cure();
    cured.remove_passes(Counter::L1Passes, further_passes * (line[sectors] - line[ideal]) / all_waste);
    return cured;
  }

  void check_loads(const SourceLocation& location, const LineProfile& profile) {
    const Counters& line = profile.counters;
    auto cured = coalesce(line, Counter::GlobalLoadSectors, Counter::GlobalLoadIdealSectors);
    if (!cured) return;
    cured->remove(Counter::L2ReadSectors, 1.0 * line[Counter::L2ReadSectors] - line[Counter::GlobalLoadIdealSectors]);
    cured->remove(Counter::L2ReadLines,
                  line[Counter::L2ReadLines] - 1.0 * line[Counter::GlobalLoadIdealSectors] / kSectorsPerLine);
    cured->remove(Counter::DramReadBytes,
                  total(Counter::DramReadBytes) - 1.0 * cured->counters[Counter::L2ReadSectors] * kSectorBytes);
    // A lookup in a table that stays in the L1 cannot be improved.
    const bool is_look_up = profile.worst_global && !profile.worst_global->stride() &&
                            line[Counter::L2ReadSectors] <= 2 * line[Counter::GlobalLoadIdealSectors];
    advise(Slowdown::ScatteredLoads, location, *cured, is_look_up ? kForRestructuring : kForPlainWaste);
  }

  void check_stores(const SourceLocation& location, const Counters& line) {
    auto cured = coalesce(line, Counter::GlobalStoreSectors, Counter::GlobalStoreIdealSectors);
    if (!cured) return;
    const double wasted = 1 - ratio(line[Counter::GlobalStoreIdealSectors], line[Counter::GlobalStoreSectors]);
    for (const Counter counter : {Counter::L2WriteSectors, Counter::L2WriteLines})
      cured->remove(counter, line[counter] * wasted);
    // Whole sectors need not be fetched before they are written.
    const double written = total(Counter::DramWriteBytes);
    cured->remove(Counter::DramReadBytes,
                  std::min(written * ratio(line[Counter::L2WriteSectors], total(Counter::L2WriteSectors)),
                           total(Counter::DramReadBytes) - total(Counter::L2ReadSectors) * kSectorBytes));
    cured->remove(Counter::DramWriteBytes, written - 1.0 * cured->counters[Counter::L2WriteSectors] * kSectorBytes);
    advise(Slowdown::ScatteredStores, location, *cured, kForPlainWaste);
  }

  // Atomics on data that is spread evenly cannot avoid a few conflicts.
  void check_banks(const SourceLocation& location, const LineProfile& line) {
    constexpr uint64_t kCrowd = 12;
    const uint64_t actual = line.counters[Counter::SharedWavefronts];
    const uint64_t ideal = line.counters[Counter::SharedIdealWavefronts];
    if (!line.worst_shared || actual < kWasteful * ideal || line.counters[Counter::AtomicRounds] != 0) return;
    Cure cured = cure();
    cured.remove_passes(Counter::SharedWavefronts, actual - ideal);
    if (line.counters[Counter::AtomicRequests] != 0) {
      if (line.counters[Counter::AtomicConflicts] >= kCrowd * line.counters[Counter::AtomicRequests])
        advise(Slowdown::AtomicContention, location, cured, kForRestructuring);
      return;
    }
    // Padding that removes only a little of this line's waste is not the fix for it.
    const auto found = paddings_.find(location, *line.worst_shared);
    if (!found || 4 * found->first.removed_wavefronts < actual - ideal)
      return advise(Slowdown::BankConflicts, location, cured, kForPlainWaste);
    // It mends all the lines that use the array, so it is given once, at the worst.
    auto& [worst, most_waste] = padded_arrays_[found->second];
    if (actual - ideal <= most_waste) return;
    std::erase_if(kernel_.advice,
                  [&at = worst](const Advice& advice) { return advice.padding && advice.location == at; });
    worst = location;
    most_waste = actual - ideal;
    cured = cure();
    cured.remove_passes(Counter::SharedWavefronts, found->first.removed_wavefronts);
    advise(Slowdown::BankConflicts, location, cured, kForPlainWaste, found->first);
  }

  // The fix leaves one lane of a warp on each address, and so one round, but a block's warps still take turns.
  void check_retries(const SourceLocation& location, const Counters& line) {
    const double rounds = line[Counter::AtomicRounds];
    if (rounds == 0) return;
    const double retries = std::max(rounds - line[Counter::AtomicRequests], 0.0);
    Cure cured = cure();
    cured.remove(Counter::AtomicRounds, retries);
    cured.remove(Counter::SharedWavefronts, retries);
    cured.shorten_blocks(
        1 - ratio(work_.retrying_cycles * retries / total(Counter::AtomicRounds), work_.mean_block_cycles));
    cured.retrying_cycles *= 1 - retries / total(Counter::AtomicRounds);
    advise(Slowdown::RetriedAtomics, location, cured, kForRestructuring);
  }

  void check_constants(const SourceLocation& location, const Counters& line) {
    if (line[Counter::ConstantPasses] <= 2 * line[Counter::ConstantRequests]) return;
    Cure cured = cure();
    cured.remove_passes(Counter::ConstantPasses, line[Counter::ConstantPasses] - line[Counter::ConstantRequests]);
    advise(Slowdown::ConstantSerialisation, location, cured, kForPlainWaste);
  }

  void check_arithmetic(const SourceLocation& location, const Counters& line) {
    if (line[Counter::Promotions] != 0 && line[Counter::Fp64Instructions] != 0 && line[Counter::LocalRequests] == 0) {
      Cure cured = cure();
      cured.remove(Counter::Fp64Instructions, line[Counter::Fp64Instructions]);
      cured.remove(Counter::SpecialInstructions, line[Counter::SpecialInstructions]);
      advise(Slowdown::DoublePrecision, location, cured, {kForPlainWaste.time, 0.5});
    }
    // One division for a thread's index is ordinary.
    constexpr double kOrdinaryInstructions = 40;
    if (const double divisions = line[Counter::DivisionInstructions]; divisions > kOrdinaryInstructions * warps_) {
      Cure cured = cure();
      cured.remove(Counter::WarpInstructions, divisions);
      cured.remove(Counter::SpecialInstructions, line[Counter::SpecialInstructions]);
      cured.shorten_blocks(1 - divisions / total(Counter::WarpInstructions));
      advise(Slowdown::Division, location, cured, kForRestructuring);
    }
  }

  // What a tile would save depends on its shape. The figure is for halving the traffic, which any tile does.
  void check_reuse() {
    constexpr double kManyTimes = 32;
    if (total(Counter::GlobalLoadIdealSectors) * kSectorBytes < kManyTimes * total(Counter::DramReadBytes) ||
        total(Counter::GlobalLoadRequests) < std::max(kManyTimes * warps_, total(Counter::SharedRequests)))
      return;
    Cure cured = cure();
    cured.remove(Counter::L1Passes, total(Counter::GlobalLoadRequests) * kFewestGlobalPasses / 2);
    cured.keep(0.5, {Counter::L2ReadSectors, Counter::L2ReadLines});
    cured.shorten_blocks(0.5);
    advise(Slowdown::RepeatedLoads, line_with_most(Counter::GlobalLoadRequests).first, cured, {0.1, 2});
  }

  // With 2x2 results for each thread, every value that is loaded serves twice as much arithmetic.
  void check_shared_reuse() {
    constexpr double kManyTimes = 32;
    const double arithmetic = total(Counter::Fp32Instructions) + total(Counter::Fp64Instructions);
    const double wavefronts = total(Counter::SharedWavefronts);
    if (kernel_.estimate.bottleneck() != Unit::L1 || has(Slowdown::BankConflicts) || arithmetic < kManyTimes * warps_ ||
        wavefronts < std::max(arithmetic / 2, total(Counter::L1Passes)) || wavefronts > 4 * arithmetic ||
        total(Counter::AtomicRequests) > warps_)
      return;
    Cure cured = cure();
    cured.keep(0.5, {Counter::SharedWavefronts, Counter::L1Passes, Counter::L2ReadSectors, Counter::L2ReadLines,
                     Counter::LogicInstructions});
    cured.remove(Counter::WarpInstructions, (total(Counter::WarpInstructions) - arithmetic) / 2);
    cured.shorten_blocks(0.5);
    advise(Slowdown::RepeatedSharedLoads, line_with_most(Counter::SharedWavefronts).first, cured, kForRestructuring);
  }

  // The model's L2 forgets nothing. On a card, as much of each further pass as does not fit may come from DRAM again.
  void check_rereads() {
    const double distinct = total(Counter::DramReadBytes);
    const double again = total(Counter::L2ReadSectors) * kSectorBytes - distinct;
    if (distinct <= card_.l2_bytes || again < distinct / 2) return;
    Cure forgetful = cure();
    forgetful.counters[Counter::DramReadBytes] += static_cast<uint64_t>(again * (1 - card_.l2_bytes / distinct));
    if (estimate(forgetful, card_).ns > 1.5 * kernel_.estimate.ns) kernel_.doubts.insert(Doubt::Rereads);
  }

  // A branch that each warp takes once, such as `if (lane == 0)`, has to idle many lanes to matter.
  void check_lanes() {
    const double launched = kernel_.launch.threads() / (work_.warps_per_block * engine::kWarpSize);
    const double active = records::active_threads_per_warp(work_.counters) / engine::kWarpSize / launched;
    if (launched <= 0.8) {
      Cure cured = cure();
      constexpr double kAdvisedWarps = 4;
      cured.fill_warps(launched);
      cured.keep(launched, {Counter::L1Passes, Counter::L2ReadLines, Counter::L2WriteLines});
      cured.warps_per_block = kAdvisedWarps;
      cured.blocks = std::ceil(warps_ * launched / kAdvisedWarps);
      cured.blocks_per_sm =
          std::min(work_.blocks_per_sm, 1.0 * card_.model.attribute(cudaDevAttrMaxThreadsPerMultiProcessor) /
                                            engine::kWarpSize / kAdvisedWarps);
      advise(Slowdown::PartialWarps, {}, cured, kForPlainWaste);
    }
    const auto& [location, line] = line_with_most(Counter::DivergentBranches);
    const double divergent = line.counters[Counter::DivergentBranches];
    if (divergent <= 0.25 * line.counters[Counter::Branches] || active > (divergent >= 2 * warps_ ? 0.92 : 0.6)) return;
    Cure cured = cure();
    cured.fill_warps(active);
    cured.mean_block_cycles *= active;
    advise(Slowdown::Divergence, location, cured, {kForPlainWaste.time, kForPlainWaste.time});
  }

  // With as many more registers as it spills, fewer blocks fit.
  void check_spills() {
    if (total(Counter::SpillStores) == 0) return;
    constexpr double kMostRegisters = 255, kRegisterFile = 64 << 10;
    const records::LaunchFacts& launch = kernel_.launch;
    Cure cured = cure();
    cured.keep(0, {Counter::SpillLoads, Counter::SpillStores});
    doubt_if_it_matters(Doubt::Spills, cured);
    const double registers = std::min(launch.registers_per_thread + launch.spill_bytes / 4.0, kMostRegisters);
    cured.blocks_per_sm =
        std::clamp(std::floor(kRegisterFile / registers / launch.threads()), 1.0, work_.blocks_per_sm);
    if (kernel_.is_of_library()) return;
    const SourceLocation& location = line_with_most(Counter::SpillLoads).first;
    advise(Slowdown::Spills, lines_.at(location)->is_users ? location : SourceLocation(), cured, kAlways);
  }

  void check_local_memory() {
    // The arguments of printf are only stored there.
    const double global_writes = total(Counter::GlobalStoreSectors) + total(Counter::AtomicSectors);
    const double local_reads = total(Counter::LocalSectors) - (total(Counter::L2WriteSectors) - global_writes);
    if (total(Counter::LocalRequests) < 2 * warps_ || local_reads <= 0) return;
    Cure cached = cure();
    cached.local_bytes = 0;
    doubt_if_it_matters(Doubt::LocalMemory, cached);
    Cure cured = cure();
    cured.remove_passes(Counter::L1Passes, total(Counter::LocalSectors) / kSectorsPerLine);
    cured.keep(ratio(global_writes, total(Counter::L2WriteSectors)), {Counter::L2WriteSectors, Counter::L2WriteLines});
    cured.keep(0, {Counter::LocalSectors});
    cured.local_read_sectors = cured.local_waits = 0;
    advise(Slowdown::LocalMemory, line_with_most(Counter::LocalSectors).first, cured, kForPlainWaste);
  }

  // The usual fix is to accumulate in shared memory and update once at the end, so that many atomics are not reported.
  void check_atomics() {
    double requests = 0;
    for (const auto& [location, line] : kernel_.lines) {
      if (line.counters[Counter::AtomicSectors] != 0) requests += line.counters[Counter::AtomicRequests];
    }
    const bool is_gathered = requests <= (total(Counter::Barriers) != 0 ? 4 * warps_ : work_.blocks);
    if (is_gathered || work_.contended_cycles == 0) return;
    Cure cured = cure();
    cured.contended_cycles *= work_.blocks / requests;

    advise(Slowdown::AtomicContention, line_with_most(Counter::AtomicSectors).first, cured, kForRestructuring);
  }

  void check_handoffs() {
    Cure cured = cure();
    cured.queued_cycles = 0;
    if (work_.queued_cycles != 0) advise(Slowdown::ChainedBlocks, {}, cured, kForRestructuring);
  }

  void check_occupancy() {
    if (has(Slowdown::PartialWarps)) return;  // The fix is the same.
    const Unit bottleneck = kernel_.estimate.bottleneck();
    if (kernel_.launch.occupancy > 0.5 || kernel_.launch.occupancy == 0 || kernel_.launch.waves <= 1 ||
        (bottleneck != Unit::Latency && bottleneck != Unit::BlockStarts))
      return;
    Cure cured = cure();
    cured.blocks_per_sm /= kernel_.launch.occupancy;
    if (bottleneck == Unit::BlockStarts) cured.blocks *= kernel_.launch.occupancy;
    advise(Slowdown::LowOccupancy, {}, cured, kForRestructuring);
  }

  // A small problem has a small grid, which is not worth reporting while launch overhead is much of the time.
  void check_grid() {
    constexpr double kLaunchesWorth = 10;
    Cure cured = cure();
    cured.has_tail = false;
    const bool is_small = work_.blocks < card_.multiprocessors;
    if (is_small) {
      cured.heaviest_share = 0;
      cured.blocks = card_.multiprocessors;
      cured.shorten_blocks(work_.blocks / card_.multiprocessors);
    }
    if (saving(cured) >= kLaunchesWorth * card_.rates.launch_ns)
      advise(is_small ? Slowdown::SmallGrid : Slowdown::Tail, {}, cured, kForRestructuring);
  }

  void check_idle_blocks() {
    const double idle = total(Counter::IdleBlocks);
    if (idle < work_.blocks / 2 || idle >= work_.blocks) return;
    Cure cured = cure();
    cured.blocks -= idle;
    cured.mean_block_cycles = (work_.mean_block_cycles * work_.blocks - work_.idle_cycles) / cured.blocks;
    cured.keep(1 - work_.idle_instructions / total(Counter::WarpInstructions),
               {Counter::WarpInstructions, Counter::LogicInstructions});
    advise(Slowdown::IdleBlocks, {}, cured, kForRestructuring);
  }

  records::KernelProfile& kernel_;
  const Workload& work_;
  const PaddingFinder& paddings_;
  const Card& card_;
  const double warps_;
  std::map<SourceLocation, const CountingPlan::Line*> lines_;
  std::map<uint64_t, std::pair<SourceLocation, uint64_t>> padded_arrays_;
};

}  // namespace

void diagnose(records::KernelProfile& kernel, const CountingPlan& plan, const Workload& work,
              const PaddingFinder& paddings, const Card& card) {
  if (!kernel.lines.empty()) Doctor(kernel, plan, work, paddings, card).run();
}

}  // namespace warpwise::profile
