// Everything that is known about a kernel before it runs, arranged so that counting is cheap at run time.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/code/kernel.h"
#include "ptx/cubin.h"
#include "records/profile.h"

namespace warpwise::profile {

struct CountingPlan {
  static constexpr uint32_t kNone = ~uint32_t{0};

  // What is added to one source line's counter each time a warp runs through a stretch.
  struct Term {
    uint32_t line;
    records::Counter counter;
    bool per_lane;
    uint32_t amount;
  };

  struct StretchCost {
    std::vector<Term> terms;
    uint32_t cycles = 0;  // For a warp that has the multiprocessor to itself, without waits for global memory.
    uint32_t instructions = 0;
    uint32_t wait_start = kNone;  // The first stretch of the waiting loop that it lies in.
    bool has_effect = false;
    bool shares_waits = false;  // See Schedule.
  };

  struct Line {
    records::SourceLocation location;
    bool is_users = true;
    bool calls_library = false;  // Its accesses to shared memory, or its branches, are written in CUB or Thrust.
  };

  // An operation that accesses memory.
  struct AccessSite {
    uint32_t line = 0;
    uint8_t merged_size = 0;
    bool is_constant = false;
    bool is_async_copy = false;
    bool is_matrix_load = false;
    bool is_awaited = false;   // Its result is used.
    bool starts_wait = false;  // It cannot overlap with the loads before it.
    bool is_float = false;
    bool is_aggregated = false;  // An atomic that serves all lanes with the same address at once.
    bool is_increment = false;   // An atomic that only adds 1: shared memory just counts the lanes of each address.
    bool is_uncached = false;    // It goes past the L1.
    bool is_retried = false;     // In shared memory, it is an atomic that has to be repeated until it succeeds.
    bool is_emulated = false;    // There it is ptxas that adds the loop for that.
    bool may_end_loop = false;   // A load in a loop that follows memory.
    bool takes_work = false;     // From a queue.
    bool reads_flag = false;     // These two hand over between blocks.
    bool sets_flag = false;
    std::string variable;
  };

  // What to do when an operation runs. One operation of each stretch stands for all of it, since lowering hoists or
  // drops many of the others.
  struct Hook {
    uint32_t stretch = kNone;
    uint32_t site = kNone;
    uint32_t branch_line = kNone;
  };

  // `assembled` has the spills of those functions that have any.
  CountingPlan(const engine::Kernel& kernel, const ptx::ResourceTable& assembled);

  std::vector<Line> lines;
  std::vector<StretchCost> stretches;
  std::vector<AccessSite> sites;
  std::unordered_map<const engine::Routine*, std::vector<Hook>> hooks;  // By the operation's index.
  bool has_queue = false;                                               // Blocks take work from one.
  bool waits = false;      // A loop waits for a flag or a lock in global memory.
  bool hands_off = false;  // And that loop is the user's.
};

}  // namespace warpwise::profile
