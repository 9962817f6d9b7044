// A rough model of the caches: the L1 keeps what a block has read lately, and the L2 all that a launch has touched.
// Unlike a simulation, it gives the same answer in whatever order the blocks run.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "profile/patterns.h"

namespace warpwise::profile {

// The lines that one block has read. Like the other tables here, it is indexed modulo a prime: which lines collide
// then depends neither on powers of two in the strides nor on where the address space happens to start.
class RecentLines {
 public:
  static constexpr size_t kPlaces = 509, kWays = 4, kBytes = kPlaces * kWays * kLineBytes;

  void clear() {
    epoch_ += kEpochStep;
    if (epoch_ == 0) entries_ = {};
  }

  // Returns the sectors that were not cached yet.
  uint32_t add(const LineAccess& touch) {
    auto& ways = entries_[touch.line % entries_.size()];
    const uint64_t tag = epoch_ | (touch.line << kSectorsPerLine & (kEpochStep - 1));
    const auto holds = [tag](uint64_t entry) { return (entry ^ tag) >> kSectorsPerLine == 0; };
    uint64_t& latest = ways[0];
    for (size_t way = 1; way < ways.size() && !holds(latest); ++way) std::swap(latest, ways[way]);
    if (!holds(latest)) latest = tag;
    return touch.sectors & ~std::exchange(latest, latest | touch.sectors);
  }

 private:
  static constexpr uint64_t kEpochStep = uint64_t{1} << 48;

  uint64_t epoch_ = 0;
  // An entry has the epoch, the line, and one bit for each sector. A place has several, the latest first,
  // or arrays that are read in step could push each other out for ever.
  std::array<std::array<uint64_t, kWays>, kPlaces> entries_{};
};

// A warp's stores that follow each other closely go to the L2 as one, if they have only a few lines.
constexpr size_t kMostMergedLines = 6;

class PendingStores {
 public:
  void clear() { count_ = 0; }

  // Returns the sectors that were not pending yet.
  uint32_t add(const LineAccess& touch) {
    for (LineAccess& pending : std::span(lines_).first(std::min(count_, lines_.size()))) {
      if (pending.line == touch.line)
        return touch.sectors & ~std::exchange(pending.sectors, pending.sectors | touch.sectors);
    }
    lines_[count_++ % lines_.size()] = touch;
    return touch.sectors;
  }

 private:
  std::array<LineAccess, kMostMergedLines> lines_{};
  size_t count_ = 0;
};

// The sectors that a launch has read, or has written, at one bit each.
class Footprint {
  static constexpr uint64_t kLinesPerPage = 1 << 14;
  static constexpr uint64_t kLinesPerWord = 64 / kSectorsPerLine;
  using Page = std::array<std::atomic<uint64_t>, kLinesPerPage / kLinesPerWord>;

 public:
  // One worker's handle for adding sectors.
  class Writer {
   public:
    explicit Writer(Footprint* footprint = nullptr) : footprint_(footprint) {}

    void add(const LineAccess& touch) {
      const uint64_t number = touch.line / kLinesPerPage;
      Known& known = known_[number % known_.size()];
      if (known.page == nullptr || known.number != number) known = {number, &footprint_->page(number)};
      std::atomic<uint64_t>& word = (*known.page)[touch.line % kLinesPerPage / kLinesPerWord];
      const uint64_t shift = touch.line % kLinesPerWord * kSectorsPerLine;
      const uint64_t bits = uint64_t{touch.sectors} << shift;
      if ((bits & ~word.load(std::memory_order_relaxed)) != 0) word.fetch_or(bits, std::memory_order_relaxed);
    }

   private:
    struct Known {
      uint64_t number = 0;
      Page* page = nullptr;
    };

    Footprint* footprint_;
    std::array<Known, 128> known_{};
  };

  // These two are for when no worker adds any more.
  void add(const Footprint& other) {
    for (const auto& [number, words] : other.pages_) {
      Page& own = pages_[number];
      for (size_t i = 0; i < words.size(); ++i) own[i].store(own[i] | words[i], std::memory_order_relaxed);
    }
  }

  uint64_t count(uint64_t first_line, uint64_t last_line) const {
    uint64_t sectors = 0;
    const auto end = pages_.upper_bound(last_line / kLinesPerPage);
    for (auto page = pages_.lower_bound(first_line / kLinesPerPage); page != end; ++page) {
      const uint64_t start = page->first * kLinesPerPage, last = std::min(last_line - start, kLinesPerPage - 1);
      for (uint64_t line = std::max(first_line, start) - start; line <= last;) {
        const uint64_t skipped = line % kLinesPerWord, lines = std::min(kLinesPerWord - skipped, last + 1 - line);
        const uint64_t bits = page->second[line / kLinesPerWord] >> skipped * kSectorsPerLine;
        sectors += std::popcount(bits << (kLinesPerWord - lines) * kSectorsPerLine);
        line += lines;
      }
    }
    return sectors;
  }

 private:
  Page& page(uint64_t number) {
    const std::lock_guard lock(mutex_);
    return pages_[number];
  }

  std::mutex mutex_;
  std::map<uint64_t, Page> pages_;
};

struct Footprints {
  Footprint read;  // From DRAM, which includes what it delivers unasked.
  Footprint written;
};

}  // namespace warpwise::profile
