#include "profile/estimate.h"

#include <cmath>
#include <numeric>

namespace warpwise::profile {
namespace {

using records::Activity;
using records::Counter;
using records::Unit;
using PerUnit = support::EnumArray<Unit, double>;

// The sectors of local memory, with spills, that go further than the L1.
struct LocalTraffic {
  double l2_reads;
  double dram;
  double latency;  // What a load waits longer for that, on average.
};

// All resident threads use their frames in turn, so a cache keeps the part of them that fits.
LocalTraffic local_traffic(const Workload& work, double resident_blocks, const Card& card) {
  const auto count = [&](Counter counter) { return static_cast<double>(work.counters[counter]); };
  const double bytes = work.local_bytes * engine::kWarpSize * work.warps_per_block * resident_blocks;
  const double beyond_l1 = std::max(records::ratio(bytes - work.l1_bytes, bytes), 0.0);
  const double beyond_l2 = std::max(records::ratio(bytes - card.l2_bytes / 2 / card.multiprocessors, bytes), 0.0);
  const double reads = work.local_read_sectors + kSectorsPerLine * count(Counter::SpillLoads);
  const double writes = std::max(count(Counter::LocalSectors) - work.local_read_sectors, 0.0) +
                        kSectorsPerLine * count(Counter::SpillStores);
  return {reads * beyond_l1, reads * std::min(beyond_l1, beyond_l2) + writes * beyond_l2,
          beyond_l1 * (latency::kL2 - latency::kL1)};
}

// Summed over all multiprocessors.
PerUnit busy_cycles(const Workload& work, const LocalTraffic& local, const Card& card) {
  constexpr double kInstructionsOfRound = 4;
  const auto count = [&](Counter counter) { return static_cast<double>(work.counters[counter]); };
  const double spills = count(Counter::SpillLoads) + count(Counter::SpillStores);
  PerUnit cycles;
  cycles[Unit::Issue] =
      (count(Counter::WarpInstructions) + spills + kInstructionsOfRound * count(Counter::AtomicRounds)) * busy::kIssue;
  cycles[Unit::Fp32] = count(Counter::Fp32Instructions) * card.rates.fp32_cycles;
  cycles[Unit::Fp64] = count(Counter::Fp64Instructions) * card.fp64_busy;
  cycles[Unit::Logic] = count(Counter::LogicInstructions) * busy::kLogic;
  cycles[Unit::Special] = count(Counter::SpecialInstructions) * busy::kSpecial;
  const double by_groups = count(Counter::WarpgroupInstructions);
  cycles[Unit::Tensor] =
      (count(Counter::TensorInstructions) - by_groups) * card.rates.tensor_cycles + by_groups * busy::kWarpgroupStep;
  // While the warps of a block take turns at one word, all of them keep trying.
  const double attempts = work.blocks * work.warps_per_block * work.retrying_cycles / latency::kAtomicRound;
  const double failures = std::max(attempts - count(Counter::AtomicRounds), 0.0);
  cycles[Unit::L1] = count(Counter::SharedWavefronts) + count(Counter::L1Passes) + spills +
                     failures * busy::kAtomicRound + count(Counter::AtomicRounds) +
                     count(Counter::Shuffles) * busy::kShuffle;
  cycles[Unit::Constant] = count(Counter::ConstantPasses) * busy::kConstantPass;
  cycles[Unit::Texture] = count(Counter::TextureRequests) * busy::kTexture;
  const double writes =
      std::max((count(Counter::L2WriteSectors) + kSectorsPerLine * count(Counter::SpillStores)) * busy::kL2WriteSector,
               count(Counter::L2WriteLines) * busy::kL2WriteLine);
  const double reads = std::max((count(Counter::L2ReadSectors) + local.l2_reads) * busy::kL2ReadSector,
                                count(Counter::L2ReadLines) * busy::kL2ReadLine);
  cycles[Unit::L2] = std::max(reads, writes);
  return cycles;
}

// The caches start cold. What is written stays in the L2 until half of that is full.
double dram_traffic(const Workload& work, const LocalTraffic& local, const Card& card) {
  const double written = std::max(work.counters[Counter::DramWriteBytes] - card.l2_bytes / 2, 0.0);
  return work.counters[Counter::DramReadBytes] + written + local.dram * kSectorBytes;
}

// Near the longest if that stands out, and longer where several are alike, since none then hides the others fully.
double overlap(std::span<const double> times, double exponent) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, exponent);
  return std::pow(sum, 1 / exponent);
}

}  // namespace

Workload::Workload(const Measurement& measured, const CacheTraffic& traffic, const records::LaunchFacts& launch,
                   const Card& card)
    : blocks(launch.blocks()),
      warps_per_block(launch.warps()),
      blocks_per_sm(std::max(launch.blocks_per_sm, 1)),
      retrying_cycles(measured.blocks.delay.retrying / blocks),
      queued_cycles(measured.longest_delay.queued),
      heaviest_share(records::ratio(measured.most_instructions, measured.blocks.instructions)),
      contended_cycles(measured.contended_cycles()),
      idle_instructions(measured.idle_blocks.instructions),
      idle_cycles(measured.idle_blocks.delay.cycles),
      fetched_instructions(std::reduce(measured.fetched.begin(), measured.fetched.end(), 0.0)),
      host_bytes(traffic.host_sectors * kSectorBytes),
      l1_bytes(card.l1_bytes(launch)),
      local_read_sectors(measured.local_read_sectors),
      local_waits(measured.blocks.delay.local_waits / blocks) {
  for (const records::LineProfile& line : measured.lines) counters += line.counters;
  counters[Counter::DramReadBytes] = std::llround(traffic.dram_read_sectors) * kSectorBytes;
  counters[Counter::DramWriteBytes] = std::llround(traffic.dram_written_sectors) * kSectorBytes;
  counters[Counter::IdleBlocks] = measured.idle_blocks.count;
  local_bytes = counters[Counter::SpillStores] != 0 ? launch.local_bytes
                                                    : std::min(launch.local_bytes, measured.local_bytes.size());
  const double evicted_share =
      records::ratio(traffic.evicted_sectors * traffic.missed_share, counters[Counter::L2ReadSectors]);
  counters[Counter::L2ReadSectors] += std::llround(traffic.evicted_sectors);
  // A request waits for the slowest of its lines.
  const auto for_any_line = [&](double share) { return 1 - std::pow(1 - share, traffic.lines_per_miss); };
  const double new_share =
      std::min(records::ratio(traffic.dram_read_sectors, counters[Counter::L2ReadSectors]) * traffic.readers, 1.0);
  const double from_dram = for_any_line(traffic.missed_share * new_share) * (latency::kDram - latency::kL2);
  const double beyond_l2 = from_dram - (1 - for_any_line(traffic.missed_share)) * (latency::kL2 - latency::kL1) +
                           evicted_share * (from_dram + latency::kL2 - latency::kL1);
  const auto cycles = [&](const Delay& delay) { return delay.cycles + delay.misses * beyond_l2; };
  mean_block_cycles = cycles(measured.blocks.delay) / blocks;
  longest_block_cycles = cycles(measured.longest_delay);
}

records::Estimate estimate(const Workload& work, const Card& card) {
  const auto whole = [&](double count) { return work.has_tail ? std::ceil(count) : std::max(count, 1.0); };
  const double blocks_on_busiest = whole(work.blocks / card.multiprocessors);
  const double waves = whole(blocks_on_busiest / work.blocks_per_sm);
  const LocalTraffic local = local_traffic(work, std::min(blocks_on_busiest, work.blocks_per_sm), card);
  PerUnit ns = busy_cycles(work, local, card);
  const double share_of_busiest = std::max(blocks_on_busiest / work.blocks, work.heaviest_share);
  for (double& cycles : ns.values) cycles *= share_of_busiest / card.cycles_per_ns;
  ns[Unit::L2] *= std::max(busy::kL2Alone, 1 / (share_of_busiest * card.multiprocessors));
  ns[Unit::Atomics] = work.contended_cycles / card.cycles_per_ns;
  ns[Unit::Dram] = dram_traffic(work, local, card) / card.dram_bytes_per_ns;
  ns[Unit::HostLink] = work.host_bytes / card.rates.pinned_bytes_per_ns;
  const double throughput = overlap(ns.values, kOverlapOfUnits);

  const double block_cycles = work.mean_block_cycles + work.local_waits * local.latency;
  const double near_code = std::min(work.fetched_instructions, kNearInstructions);
  const double fetching = near_code * latency::kFetch + (work.fetched_instructions - near_code) * latency::kFarFetch;
  ns[Unit::Latency] = std::max(std::max(block_cycles, fetching) + (waves - 1) * (block_cycles + latency::kNextBlock),
                               work.longest_block_cycles + work.queued_cycles) /
                      card.cycles_per_ns;
  ns[Unit::BlockStarts] = blocks_on_busiest * busy::kBlockStart / card.cycles_per_ns;
  ns[Unit::Launch] = card.rates.launch_ns + latency::kColdStart / card.cycles_per_ns;
  const double running = overlap(std::array{throughput, ns[Unit::Latency]}, kOverlapOfWaiting);
  const double total = ns[Unit::Launch] + std::max(running, ns[Unit::BlockStarts]);
  // Rounded, so that the sum of many launches does not depend on how they are batched.
  for (double& part : ns.values) part = std::round(part * 256) / 256;
  return {std::round(total), ns};
}

double estimate_transfer(const records::Transfers& transfers, const Card& card) {
  const auto bytes = static_cast<double>(transfers.bytes);
  if (transfers.kind == Activity::Fill) return transfers.count * card.rates.launch_ns + bytes / card.dram_bytes_per_ns;
  if (transfers.kind == Activity::DeviceToDevice)
    return transfers.count * card.rates.launch_ns + 2 * bytes / card.dram_bytes_per_ns;
  const double pageable = transfers.kind == Activity::HostToDevice ? card.rates.pageable_upload_bytes_per_ns
                                                                   : card.rates.pageable_download_bytes_per_ns;
  return transfers.count * card.rates.transfer_ns +
         bytes / (transfers.pageable ? pageable : card.rates.pinned_bytes_per_ns);
}

}  // namespace warpwise::profile
