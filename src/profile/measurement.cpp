#include "profile/measurement.h"

#include <cmath>
#include <numeric>

namespace warpwise::profile {
namespace {

using records::Counter;

uint64_t scaled(uint64_t count, double weight) { return weight == 1 ? count : std::llround(count * weight); }

void take_if_worse(std::optional<records::Sample>& kept, const std::optional<records::Sample>& other) {
  if (other && is_worse(other->excess(), other->block, other->warp, kept)) kept = other;
}

// The sites whose addresses overlap, which usually means one array.
struct Region {
  Interval lines;
  std::vector<size_t> sites;
  double read_sectors = 0;
};

std::vector<Region> find_regions(const std::vector<SiteTraffic>& sites) {
  std::vector<size_t> order(sites.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return sites[i].lines.first; });
  std::vector<Region> regions;
  for (const size_t i : order) {
    if (sites[i].lines.size() == 0) break;
    if (regions.empty() || sites[i].lines.first > regions.back().lines.last) regions.emplace_back();
    regions.back().lines.include(sites[i].lines);
    regions.back().sites.push_back(i);
  }
  return regions;
}

// Each multiprocessor fetches a small array once, however many blocks read it there.
void share_among_blocks(const Region& region, Measurement& measured, const CountingPlan& plan, const Card& card) {
  double missed = 0;
  for (const size_t i : region.sites) missed += plan.sites[i].is_uncached ? 0 : measured.sites[i].missed_sectors;
  const double spared = 1 - std::min(records::ratio(card.multiprocessors * region.read_sectors, missed), 1.0);
  for (const size_t i : region.sites) {
    if (plan.sites[i].is_uncached) continue;
    records::Counters& counters = measured.lines[plan.sites[i].line].counters;
    const auto remove = [&](Counter counter, uint64_t count) {
      counters[counter] -= std::min(counters[counter], scaled(count, spared));
    };
    remove(Counter::L2ReadSectors, measured.sites[i].missed_sectors);
    remove(Counter::L2ReadLines, measured.sites[i].missed_lines);
  }
}

// Sectors are read again too late if what all resident warps fetch in between overfills a cache. `new_share` is the
// part of the fetched sectors that no other warp fetches, and `block_bytes` is all that a block fetches.
void add_late_rereads(const RereadDistances& rereads, double new_share, double block_bytes,
                      const records::LaunchFacts& launch, const Card& card, CacheTraffic& traffic) {
  const double blocks = std::min<double>(launch.blocks(), launch.blocks_per_sm * card.multiprocessors);
  const double distinct = traffic.dram_read_sectors * kSectorBytes, l2_bytes = kUsableL2 * card.l2_bytes;
  for (int step = 0; step < RereadDistances::kSteps; ++step) {
    const double of_block = std::min(RereadDistances::lines_at(step) * kLineBytes * launch.warps(), block_bytes);
    const double of_multiprocessor = std::min(of_block * std::ceil(blocks / card.multiprocessors), distinct);
    if (of_multiprocessor > card.l1_bytes(launch)) traffic.evicted_sectors += rereads.taken_for_hits[step];
    if (std::min(of_block * blocks * new_share, distinct) > l2_bytes) traffic.dram_read_sectors += rereads.all[step];
  }
}

}  // namespace

bool is_worse(uint32_t excess, uint64_t block, uint32_t warp, const std::optional<records::Sample>& other) {
  return !other || std::tuple(excess, other->block, other->warp) > std::tuple(other->excess(), block, warp);
}

void BlockTotals::add(const BlockTotals& other, double weight) {
  count += scaled(other.count, weight);
  instructions += scaled(other.instructions, weight);
  delay += other.delay.times(weight);
}

void Measurement::add(const Measurement& other, double weight) {
  lines.resize(std::max(lines.size(), other.lines.size()));
  for (size_t i = 0; i < other.lines.size(); ++i) {
    for (const Counter counter : records::Counters::keys())
      lines[i].counters[counter] += scaled(other.lines[i].counters[counter], weight);
    take_if_worse(lines[i].worst_global, other.lines[i].worst_global);
    take_if_worse(lines[i].worst_shared, other.lines[i].worst_shared);
  }
  sites.resize(std::max(sites.size(), other.sites.size()));
  for (size_t i = 0; i < other.sites.size(); ++i) {
    sites[i].lines.include(other.sites[i].lines);
    for (const auto count : {&SiteTraffic::missed_requests, &SiteTraffic::missed_lines, &SiteTraffic::missed_sectors,
                             &SiteTraffic::stored_bytes, &SiteTraffic::wavefronts})
      sites[i].*count += scaled(other.sites[i].*count, weight);
  }
  fetched.resize(std::max(fetched.size(), other.fetched.size()));
  for (size_t i = 0; i < other.fetched.size(); ++i) fetched[i] = std::max(fetched[i], other.fetched[i]);
  blocks.add(other.blocks, weight);
  idle_blocks.add(other.idle_blocks, weight);
  longest_delay = std::max(longest_delay, other.longest_delay);
  most_instructions = std::max(most_instructions, other.most_instructions);
  squared_instructions += other.squared_instructions * weight;
  has_queue |= other.has_queue;
  has_called_runtime |= other.has_called_runtime;
  local_read_sectors += scaled(other.local_read_sectors, weight);
  local_bytes.include(other.local_bytes);
  for (int step = 0; step < RereadDistances::kSteps; ++step) {
    rereads.all[step] += scaled(other.rereads.all[step], weight);
    rereads.taken_for_hits[step] += scaled(other.rereads.taken_for_hits[step], weight);
  }
  atomic_cycles.resize(std::max(atomic_cycles.size(), other.atomic_cycles.size()));
  for (size_t i = 0; i < other.atomic_cycles.size(); ++i) atomic_cycles[i] += other.atomic_cycles[i] * weight;
}

double Measurement::contended_cycles() const {
  if (atomic_cycles.empty()) return 0;
  return std::ranges::max(atomic_cycles) -
         std::reduce(atomic_cycles.begin(), atomic_cycles.end()) / atomic_cycles.size();
}

CacheTraffic settle_caches(Measurement& measured, const CountingPlan& plan, Footprints& touched, double weight,
                           const records::LaunchFacts& launch, const Card& card, const MemoryKinds& kind_at) {
  CacheTraffic traffic;
  std::vector<Region> regions = find_regions(measured.sites);
  double from_host = 0, to_host = 0;
  for (Region& region : regions) {
    // The blocks outside a sample touch as much again, unless the array is too small for that.
    const auto sectors = [&](const Footprint& footprint) {
      return std::min<double>(weight * footprint.count(region.lines.first, region.lines.last),
                              region.lines.size() * kSectorsPerLine);
    };
    region.read_sectors = sectors(touched.read);
    const double written = sectors(touched.written);
    traffic.follows_changes |=
        written != 0 && std::ranges::any_of(region.sites, [&](size_t i) { return plan.sites[i].may_end_loop; });
    // Pinned memory need not begin where a line does.
    const MemoryKind kind = kind_at((region.lines.first + region.lines.size() / 2) * kLineBytes);
    traffic.has_managed |= kind == MemoryKind::Managed;
    (kind == MemoryKind::Host ? from_host : traffic.dram_read_sectors) += region.read_sectors;
    (kind == MemoryKind::Host ? to_host : traffic.dram_written_sectors) += written;
    // The L2 fetches the rest of sectors that stay partly written, to complete their error-correcting code.
    double stored_bytes = 0;
    for (const size_t i : region.sites) stored_bytes += measured.sites[i].stored_bytes;
    if (kind != MemoryKind::Host && 2 * stored_bytes <= written * kSectorBytes)
      traffic.dram_read_sectors += std::max(written - region.read_sectors, 0.0);
  }
  traffic.host_sectors = std::max(from_host, to_host);

  const auto l2_reads = [&] {
    double sum = 0;
    for (const records::LineProfile& line : measured.lines) sum += line.counters[Counter::L2ReadSectors];
    return sum;
  };
  const double unshared = l2_reads();
  std::ranges::stable_sort(regions, {}, &Region::read_sectors);
  double room = card.l1_bytes(launch) / kSectorBytes;
  for (const Region& region : regions) {
    room -= region.read_sectors;
    if (room >= 0) share_among_blocks(region, measured, plan, card);
  }
  traffic.missed_share = records::ratio(l2_reads(), unshared);

  const double repeated = std::reduce(measured.rereads.all.begin(), measured.rereads.all.end()) -
                          std::reduce(measured.rereads.taken_for_hits.begin(), measured.rereads.taken_for_hits.end());
  const double new_share = traffic.dram_read_sectors / std::max({unshared - repeated, traffic.dram_read_sectors, 1.0});
  const double block_bytes = unshared * kSectorBytes / launch.blocks();
  if (block_bytes / launch.warps() > RecentLines::kBytes) traffic.readers = launch.warps();
  add_late_rereads(measured.rereads, new_share, block_bytes, launch, card, traffic);

  double requests = 0, lines = 0;
  for (const SiteTraffic& site : measured.sites) {
    requests += site.missed_requests;
    lines += site.missed_lines;
  }
  traffic.lines_per_miss = std::clamp<double>(records::ratio(lines, requests), 1, engine::kWarpSize);
  return traffic;
}

}  // namespace warpwise::profile
