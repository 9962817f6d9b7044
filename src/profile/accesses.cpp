// The part of CountingObserver that counts memory accesses.
#include <algorithm>
#include <bit>

#include "engine/run/lane_addresses.h"
#include "profile/card.h"
#include "profile/counting_observer.h"

namespace warpwise::profile {
namespace {

using engine::Access;
using engine::each_of;
using engine::kWarpSize;
using engine::Op;
using engine::Warp;
using ptx::Space;
using records::Counter;

constexpr size_t kAtomicPlaces = 4093;

Sharing sharing_of(Access::Kind kind) {
  return kind == Access::Kind::Load ? Sharing::Load : kind == Access::Kind::Store ? Sharing::Store : Sharing::Atomic;
}

uint32_t most_on_one_address(const Request& request) {
  uint32_t most = 0;
  for (const int lane : each_of(distinct_lanes(request))) {
    uint32_t count = 0;
    for (const int other : each_of(request.lanes)) count += request.addresses[other] == request.addresses[lane] ? 1 : 0;
    most = std::max(most, count);
  }
  return most;
}

}  // namespace

void CountingObserver::perform_access(Warp& warp, const Op& op, engine::Handler handler, uint32_t site) {
  site_ = &plan_.sites[site];
  memo_ = &memos_[site];
  traffic_ = &measured_.sites[site];
  line_ = &measured_.lines[site_->line];
  if (const auto& access = op.site->access) {
    engine::find_addresses(warp, op, 0, request_.addresses);
    request_.lanes = warp.active;
    request_.size = access->size;
    const Sharing sharing = sharing_of(access->kind);
    if (!clock_->is_spinning)
      access->space == Space::Generic ? count_generic(warp, sharing) : count_in(access->space, warp, request_, sharing);
  }
  if (plan_.hands_off && memo_->space == Space::Global && (site_->reads_flag || site_->sets_flag)) {
    // A flag gets its time before it is set, and is asked for that after it has been read, so no worker can miss it.
    if (site_->reads_flag && site_->sets_flag) read_flags(warp);
    if (site_->sets_flag) set_flags(warp);
    handler(op, warp);
    if (!site_->sets_flag) read_flags(warp);
  } else {
    request_.lanes = 0;
    bulk_sector_.reset();
    handler(op, warp);
    if (request_.lanes != 0) count_global(warp, request_, Sharing::Load);
  }
  site_ = nullptr;
}

void CountingObserver::read_flags(const Warp& warp) {
  const uint64_t block = warp.launch().grid.linear(warp.block->index);
  for (const int lane : each_of(distinct_lanes(request_))) {
    const uint64_t set = launch_->handoffs.read(request_.addresses[lane], block);
    const uint64_t now = block_state_->clock.now(*clock_);
    if (set != 0) clock_->elapsed.queued += std::max(set + latency::kHandOver, now) - now;
  }
}

// An awaited atomic has reached the L2 by now, while a store is still on its way.
void CountingObserver::set_flags(const Warp& warp) {
  const uint64_t block = warp.launch().grid.linear(warp.block->index);
  const uint64_t time = block_state_->clock.now(*clock_) + (site_->is_awaited ? 0 : latency::kL2);
  for (const int lane : each_of(distinct_lanes(request_))) launch_->handoffs.set(request_.addresses[lane], block, time);
}

// The lanes of a cp.async make one request together. A bulk copy bypasses the L1, and may come in many pieces.
void CountingObserver::on_range(const Warp& /*warp*/, int lane, const engine::RangeAccess& range) {
  if (site_ == nullptr || range.size == 0 || engine::resolve(range.space, range.address).first != Space::Global) return;
  if (site_->is_async_copy) {
    request_.addresses[lane] = range.address;
    request_.lanes |= engine::lane_bit(lane);
    return;
  }
  const bool reads = range.kind == Access::Kind::Load;
  const bool is_cached = reads && range.purpose == engine::RangeAccess::Purpose::Texel;
  if (reads && !is_cached && !bulk_sector_) wait(latency::kL2, true);
  constexpr uint64_t kLargestCopy = 1 << 20;  // Anything more is about to fault.
  const uint64_t end = range.address + std::min<uint64_t>(range.size, kLargestCopy);
  for (uint64_t sector = range.address / kSectorBytes; sector < (end + kSectorBytes - 1) / kSectorBytes; ++sector) {
    const LineAccess touch{sector / kSectorsPerLine, 1U << sector % kSectorsPerLine};
    const bool is_first = !bulk_sector_;
    if (std::exchange(bulk_sector_, sector) == sector) continue;
    if (is_cached) {
      if (is_first && site_->starts_wait) clock_->current_wait = {};
      if (read_through_l1(touch) != 0) clock_->wait_for_load(latency::kL2 - latency::kL1, true, false);
      continue;
    }
    ++line_->counters[reads ? Counter::L2ReadSectors : Counter::L2WriteSectors];
    traffic_->lines.include(touch.line);
    (reads ? read_ : written_).add(touch);
  }
}

// The lanes of a generic access may point into different spaces.
void CountingObserver::count_generic(const Warp& warp, Sharing sharing) {
  for (engine::LaneMask left = request_.lanes; left != 0;) {
    const Space space = engine::resolve(Space::Generic, request_.addresses[engine::first_lane(left)]).first;
    request_.lanes = 0;
    for (const int lane : each_of(left)) {
      const auto [its_space, address] = engine::resolve(Space::Generic, request_.addresses[lane]);
      if (its_space != space) continue;
      request_.addresses[lane] = address;
      request_.lanes |= engine::lane_bit(lane);
    }
    left &= ~request_.lanes;
    count_in(space, warp, request_, sharing);
  }
}

inline void CountingObserver::count_in(Space space, const Warp& warp, Request& request, Sharing sharing) {
  if (site_->is_constant) return count_constant(request);
  if (space == Space::Shared) return count_shared(warp, request, sharing);
  if (space == Space::Global) return count_global(warp, request, sharing);
  if (space == Space::Local) count_local(request, sharing);
}

// Updates the site's PatternCache. Returns true if the cached results have to be recomputed.
inline bool CountingObserver::adopt(Space space, const Request& request) {
  const bool is_new = memo_->pattern.adopt(request);
  return std::exchange(memo_->space, space) != space || is_new;
}

inline void CountingObserver::wait(uint32_t cycles, bool misses) {
  if (!site_->is_awaited) return;
  clock_->wait_for_load(cycles, misses, site_->starts_wait);
  if (site_->starts_wait) pending_.clear();
}

void CountingObserver::count_shared(const Warp& warp, Request& request, Sharing sharing) {
  const uint32_t written_size = request.size;
  if (site_->merged_size != 0) {
    request.size = site_->merged_size;
    for (uint64_t& address : request.addresses) address &= -uint64_t{site_->merged_size};
  }
  if (adopt(Space::Shared, request)) {
    const engine::LaneMask all = request.lanes;
    if (sharing == Sharing::Atomic) {
      const engine::LaneMask distinct = distinct_lanes(request);
      memo_->addresses = std::popcount(distinct);
      memo_->rounds = site_->is_emulated ? most_on_one_address(request) : 1;
      if (site_->is_increment || is_aggregated()) request.lanes = distinct;
    }
    memo_->wavefronts = count_wavefronts(request, sharing);
    request.lanes = all;
  }
  const Wavefronts wavefronts = memo_->wavefronts;
  records::Counters& counters = line_->counters;
  ++counters[Counter::SharedRequests];
  counters[Counter::SharedWavefronts] += wavefronts.actual;
  traffic_->wavefronts += wavefronts.actual;
  if (block_state_->is_first && sharing != Sharing::Atomic) keep_for_padding(request, sharing, written_size);
  counters[Counter::SharedIdealWavefronts] += wavefronts.ideal;
  clock_->elapsed.cycles += (wavefronts.actual - wavefronts.ideal) * latency::kFurtherPass;
  if (sharing == Sharing::Atomic) {
    ++counters[Counter::AtomicRequests];
    counters[Counter::AtomicConflicts] += std::popcount(request.lanes) - memo_->addresses;
    if (site_->takes_work) ++clock_->tickets;
    if (site_->is_retried) count_retries(request);
  }
  if (wavefronts.actual == wavefronts.ideal) return;
  ++counters[Counter::SharedConflictedRequests];
  offer_sample(line_->worst_shared, warp, request, sharing, wavefronts);
}

void CountingObserver::keep_for_padding(const Request& request, Sharing sharing, uint32_t written_size) {
  SharedSite& site = launch_->first_block[site_ - plan_.sites.data()];
  site.sharing = sharing;
  site.written_size = written_size;
  if (site.requests.size() < SharedSite::kMostRequests) site.requests.emplace_back(request, memo_->wavefronts);
}

// The rounds of a loop that the program has written are counted as they run. Those of one that ptxas adds are not.
void CountingObserver::count_retries(const Request& request) {
  for (const int lane : each_of(site_->is_emulated ? request.lanes : distinct_lanes(request)))
    block_state_->clock.retry_on(request.addresses[lane] / kBankBytes);
  if (!site_->is_emulated) return;
  line_->counters[Counter::AtomicRounds] += memo_->rounds;
  line_->counters[Counter::L1Passes] +=
      std::max(memo_->wavefronts.actual, memo_->rounds) - memo_->rounds;  // The loads.
  clock_->elapsed +=
      {.cycles = memo_->rounds * latency::kAtomicRound, .retrying = (memo_->rounds - 1) * latency::kAtomicRound};
}

void CountingObserver::count_global(const Warp& warp, const Request& request, Sharing sharing) {
  if (adopt(Space::Global, request)) {
    if (sharing == Sharing::Atomic) {
      memo_->addresses = count_addresses(request);
    } else {
      memo_->wavefronts = count_wavefronts(request, Sharing::Load);
    }
  }
  std::array<LineAccess, 2 * kWarpSize> storage;
  const std::span<const LineAccess> touches = memo_->pattern.touches(storage);
  if (sharing == Sharing::Atomic) return count_atomic(touches, request);

  const bool loads = sharing == Sharing::Load;
  uint32_t sectors = 0;
  uint32_t missed = 0;
  for (const LineAccess& touch : touches) {
    sectors += count_sectors(touch.sectors);
    if (loads) {
      missed |= read_through_l1(touch);
    } else {
      write_to_l2(touch, touches.size() <= kMostMergedLines ? pending_.add(touch) : touch.sectors);
    }
  }
  const uint32_t lanes = request.lanes == engine::kAllLanes ? kWarpSize : std::popcount(request.lanes);
  const uint32_t ideal = std::min(sectors, (lanes * request.size + kSectorBytes - 1) / kSectorBytes);
  if (!loads) traffic_->stored_bytes += lanes * request.size;
  traffic_->missed_requests += missed != 0 ? 1 : 0;
  // The L1 has the same banks as shared memory, and looks up four lines at a time.
  const uint32_t passes = std::max<uint32_t>(
      {memo_->wavefronts.actual, static_cast<uint32_t>(touches.size() + 3) / 4, kFewestGlobalPasses});
  records::Counters& counters = line_->counters;
  ++counters[loads ? Counter::GlobalLoadRequests : Counter::GlobalStoreRequests];
  counters[loads ? Counter::GlobalLoadSectors : Counter::GlobalStoreSectors] += sectors;
  counters[loads ? Counter::GlobalLoadIdealSectors : Counter::GlobalStoreIdealSectors] += ideal;
  counters[Counter::L1Passes] += passes;
  clock_->elapsed.cycles += (passes - kFewestGlobalPasses) * latency::kFurtherPass;
  wait(missed != 0 ? latency::kL2 : latency::kL1, missed != 0);
  if (sectors > ideal) offer_sample(line_->worst_global, warp, request, sharing, {sectors, ideal});
}

// Returns the sectors that missed.
inline uint32_t CountingObserver::read_through_l1(const LineAccess& touch) {
  const uint32_t missing = site_->is_uncached ? touch.sectors : block_state_->cache.add(touch);
  block_state_->rereads.add(touch, warp_index_, missing == 0, measured_.rereads);
  if (missing == 0) return 0;
  line_->counters[Counter::L2ReadSectors] += count_sectors(missing);
  ++line_->counters[Counter::L2ReadLines];
  traffic_->missed_sectors += count_sectors(missing);
  ++traffic_->missed_lines;
  read_from_dram({touch.line, missing});
  return missing;
}

// DRAM delivers sectors in aligned pairs.
inline void CountingObserver::read_from_dram(const LineAccess& touch) {
  traffic_->lines.include(touch.line);
  read_.add({touch.line, touch.sectors | (touch.sectors & 0b0101) << 1 | (touch.sectors & 0b1010) >> 1});
}

inline void CountingObserver::write_to_l2(const LineAccess& touch, uint32_t new_sectors) {
  traffic_->lines.include(touch.line);
  if (new_sectors == 0) return;
  line_->counters[Counter::L2WriteSectors] += count_sectors(new_sectors);
  ++line_->counters[Counter::L2WriteLines];
  written_.add(touch);
}

// The L2 performs atomics. Lanes with the same address are serialised, unless ptxas has combined them beforehand.
void CountingObserver::count_atomic(std::span<const LineAccess> touches, const Request& request) {
  const uint32_t lanes = std::popcount(request.lanes);
  records::Counters& counters = line_->counters;
  ++counters[Counter::AtomicRequests];
  counters[Counter::AtomicConflicts] += lanes - memo_->addresses;
  const uint32_t turns = is_aggregated() ? 1 : lanes / memo_->addresses;
  const bool fills_lines = memo_->addresses * request.size == touches.size() * kLineBytes;
  const double per_sector = fills_lines ? busy::kAtomicLine / kSectorsPerLine : busy::kAtomicSector;
  const double factor = fills_lines && site_->is_float && request.size == sizeof(double) ? 2 : 1;
  measured_.atomic_cycles.resize(kAtomicPlaces);
  for (const LineAccess& touch : touches) {
    counters[Counter::AtomicSectors] += count_sectors(touch.sectors);
    write_to_l2(touch, touch.sectors);
    read_from_dram(touch);
    measured_.atomic_cycles[touch.line / busy::kLinesOfAtomicPlace % kAtomicPlaces] +=
        turns * std::max(count_sectors(touch.sectors) * per_sector * factor, site_->is_float ? busy::kFloatAtomic : 0);
  }
  wait(latency::kL2, false);
  if (!site_->takes_work) return;
  // On a card, the next piece of work would often go to another multiprocessor.
  block_state_->cache.clear();
  block_state_->rereads.clear();
  ++block_state_->tickets;
  ++clock_->tickets;
}

// A GPU interleaves the lanes' local memory word by word, so lanes with the same address are neighbours. Stores go
// through to the L2.
void CountingObserver::count_local(const Request& request, Sharing sharing) {
  if (adopt(Space::Local, request)) {
    Request words{.lanes = request.lanes, .size = kBankBytes};
    for (const int lane : each_of(request.lanes))
      words.addresses[lane] = request.addresses[lane] / kBankBytes * kLineBytes + lane * kBankBytes;
    for (uint64_t& address : words.addresses) address /= kSectorBytes;
    memo_->local_sectors = count_addresses(words);
    memo_->addresses = count_addresses(request);
  }
  const uint32_t words = std::max(request.size / kBankBytes, 1U);
  const uint32_t sectors = memo_->local_sectors * words;
  ++line_->counters[Counter::LocalRequests];
  line_->counters[Counter::LocalSectors] += sectors;
  line_->counters[Counter::L1Passes] += (sectors + kSectorsPerLine - 1) / kSectorsPerLine;
  measured_.local_bytes.include(request.addresses[engine::first_lane(request.lanes)]);
  if (sharing == Sharing::Load) {
    measured_.local_read_sectors += sectors;
  } else {
    line_->counters[Counter::L2WriteSectors] += sectors;
    line_->counters[Counter::L2WriteLines] += memo_->addresses * words;
  }
  if (site_->is_awaited) clock_->wait_for_local(site_->starts_wait);
}

void CountingObserver::count_constant(const Request& request) {
  if (adopt(Space::Const, request)) memo_->addresses = count_addresses(request);
  ++line_->counters[Counter::ConstantRequests];
  line_->counters[Counter::ConstantPasses] += memo_->addresses;
  clock_->elapsed.cycles += (memo_->addresses - 1) * latency::kFurtherPass;
}

void CountingObserver::offer_sample(std::optional<records::Sample>& worst, const Warp& warp, const Request& request,
                                    Sharing sharing, Wavefronts cost) const {
  if (worst && worst->excess() > cost.actual - cost.ideal) return;
  const uint64_t block = warp.launch().grid.linear(warp.block->index);
  if (!is_worse(cost.actual - cost.ideal, block, warp.index, worst)) return;
  worst = {.size = request.size,
           .is_store = sharing != Sharing::Load,
           .cost = cost.actual,
           .ideal = cost.ideal,
           .block = block,
           .warp = warp.index,
           .variable = site_->variable};
  uint64_t lowest = ~uint64_t{0};
  for (const int lane : each_of(request.lanes)) lowest = std::min(lowest, request.addresses[lane]);
  worst->offsets.fill(records::Sample::kIdle);
  for (const int lane : each_of(request.lanes))
    worst->offsets[lane] = static_cast<int64_t>(request.addresses[lane] - lowest / kLineBytes * kLineBytes);
}

}  // namespace warpwise::profile
