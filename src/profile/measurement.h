// What the observers of a launch have counted, and what follows from it for the whole grid.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "profile/clock.h"
#include "profile/counting_plan.h"
#include "profile/footprint.h"
#include "profile/rereads.h"

namespace warpwise::profile {

struct Interval {
  void include(uint64_t value) { *this = {std::min(first, value), std::max(last, value)}; }
  void include(const Interval& other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
  uint64_t size() const { return first <= last ? last - first + 1 : 0; }

  uint64_t first = ~uint64_t{0};
  uint64_t last = 0;
};

// Where one operation has gone in global memory, what it has missed in the L1, and what it has taken of shared memory.
struct SiteTraffic {
  Interval lines;
  uint64_t missed_requests = 0;
  uint64_t missed_lines = 0;
  uint64_t missed_sectors = 0;
  uint64_t stored_bytes = 0;
  uint64_t wavefronts = 0;
};

struct BlockTotals {
  void add(const BlockTotals& other, double weight);

  uint64_t count = 0;
  uint64_t instructions = 0;
  Delay delay;
};

struct Measurement {
  // Each block of the other counts `weight` times.
  void add(const Measurement& other, double weight);
  // The cycles that the atomics of the busiest place take, beyond those of an average one.
  double contended_cycles() const;

  std::vector<records::LineProfile> lines;  // Indexed like CountingPlan::lines.
  std::vector<SiteTraffic> sites;
  std::vector<uint32_t> fetched;  // The instructions of each stretch that has run.
  BlockTotals blocks;
  BlockTotals idle_blocks;  // Those of them that have touched no memory.
  // Of one block; or of one piece of work, if it came from a queue.
  Delay longest_delay;
  uint64_t most_instructions = 0;
  double squared_instructions = 0;  // Summed over the blocks.
  bool has_queue = false;
  bool has_called_runtime = false;
  uint64_t local_read_sectors = 0;
  Interval local_bytes;
  RereadDistances rereads;
  std::vector<double> atomic_cycles;  // By place (see card.h), modulo the size. Empty without atomics.
};

enum class MemoryKind : uint8_t { Device, Host, Managed };
using MemoryKinds = std::function<MemoryKind(uint64_t address)>;

struct CacheTraffic {
  double dram_read_sectors = 0;
  double dram_written_sectors = 0;
  double host_sectors = 0;  // Read or written, whichever is more: the link carries both at once.
  bool has_managed = false;
  double missed_share = 1;  // The part of the blocks' own misses that the L1 does not have from other blocks either.
  double readers = 1;       // The warps of a block that may have been counted for one fetch, and wait for it together.
  double lines_per_miss = 1;
  bool follows_changes = false;  // A loop ends on values from an array that the launch also writes.
  double evicted_sectors = 0;    // Further reads from the L2, of what other warps have pushed out of the L1.
};

// `weight` is the grid's size over the number of blocks in the footprints. Takes what blocks share through the L1 out
// of the lines' counts.
CacheTraffic settle_caches(Measurement& measured, const CountingPlan& plan, Footprints& touched, double weight,
                           const records::LaunchFacts& launch, const Card& card, const MemoryKinds& kind_at);

// Whether a sample is further from the ideal than another, or as far and earlier in the grid.
bool is_worse(uint32_t excess, uint64_t block, uint32_t warp, const std::optional<records::Sample>& other);

}  // namespace warpwise::profile
