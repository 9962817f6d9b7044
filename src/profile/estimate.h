// The analytic model of a launch's time: see docs/internals/profile.md, and docs/reference/profile.md for its error.
#pragma once

#include "profile/card.h"
#include "profile/measurement.h"
#include "records/profile.h"

namespace warpwise::profile {

// Everything that the time depends on. The diagnosis changes a copy, to see what a fix would save.
struct Workload {
  Workload(const Measurement& measured, const CacheTraffic& traffic, const records::LaunchFacts& launch,
           const Card& card);

  records::Counters counters;
  double blocks;
  double warps_per_block;
  double blocks_per_sm;
  double mean_block_cycles;  // If a block had the GPU to itself.
  double longest_block_cycles;
  double retrying_cycles;  // The part of the mean in which atomics in shared memory are repeated.
  double queued_cycles;    // What the last block of a chain waits for those before it.
  double heaviest_share;   // Of all instructions, in one block.
  double contended_cycles;
  double idle_instructions;  // These two are summed over the idle blocks.
  double idle_cycles;
  double fetched_instructions;  // Each counts once.
  double host_bytes;
  double l1_bytes;
  double local_bytes;  // Of one thread, as far as it uses them.
  double local_read_sectors;
  double local_waits;    // Of a block's slowest warp, on average.
  bool has_tail = true;  // Whether the last, partial wave of blocks leaves multiprocessors idle.
};

records::Estimate estimate(const Workload& work, const Card& card);
double estimate_transfer(const records::Transfers& transfers, const Card& card);

}  // namespace warpwise::profile
