// How much a warp reads between two reads of one sector, as in the passes of a softmax over its row.
//
// Here a block's warps run one after another, and find all their data cached. On a card, every other resident warp
// reads as much in the meantime, which may push it out of the L1, or even out of the L2.
#pragma once

#include <array>
#include <cmath>

#include "profile/patterns.h"

namespace warpwise::profile {

// Sectors that were read again, by the number of cache lines that their warp has fetched in between.
struct RereadDistances {
  static constexpr int kStepsPerDoubling = 4, kSteps = 20 * kStepsPerDoubling;

  static int step_of(uint32_t lines) {
    return std::min(static_cast<int>(std::log2(lines) * kStepsPerDoubling), kSteps - 1);
  }
  static double lines_at(int step) { return std::exp2((step + 0.5) / kStepsPerDoubling); }

  std::array<uint64_t, kSteps> all{};
  std::array<uint64_t, kSteps> taken_for_hits{};  // By RecentLines.
};

// One block's. It follows one in so many of the lines that a warp fetches, and thus remembers megabytes.
class Rereads {
 public:
  void clear() {
    ++epoch_;
    warps_ = {};
  }

  void add(const LineAccess& touch, uint32_t warp, bool is_hit, RereadDistances& distances) {
    Progress& own = warps_[warp];
    Entry& entry = entries_[touch.line % entries_.size()];
    if (entry.line == touch.line && entry.epoch == epoch_ && entry.warp == warp) {
      const uint32_t again = count_sectors(entry.sectors & touch.sectors) * kOneIn, lines = own.lines - entry.lines;
      if (again != 0 && lines > kOneIn) {
        distances.all[RereadDistances::step_of(lines)] += again;
        if (is_hit) {
          distances.taken_for_hits[RereadDistances::step_of(lines)] += again;
          entry.lines = own.lines += kOneIn;
        }
      }
      if (!is_hit) entry.sectors &= ~touch.sectors;  // The new fetch has its own chance of being followed.
    }
    if (is_hit) return;
    ++own.lines;
    if (++own.misses % kOneIn == kOneIn / 2) entry = {touch.line, epoch_, own.lines, warp, touch.sectors};
  }

 private:
  static constexpr uint32_t kOneIn = 13;

  struct Progress {
    uint32_t misses = 0;
    uint32_t lines = 0;  // Those, and the ones that were read again after a while.
  };

  struct Entry {
    uint64_t line = 0;
    uint32_t epoch = 0, lines = 0, warp = 0, sectors = 0;
  };

  uint32_t epoch_ = 1;
  std::array<Progress, engine::kMaxWarps> warps_{};
  std::array<Entry, 1021> entries_{};
};

}  // namespace warpwise::profile
