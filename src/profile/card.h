// The constants of the time estimate. The cycle counts are rounded measurements by tools/profile/microbench.cu on an
// H100, and are used for other cards too. What differs between cards is in their models' data.
#pragma once

#include "gpus/model.h"
#include "records/profile.h"

namespace warpwise::profile {

// Cycles until a dependent instruction can start.
namespace latency {
constexpr uint32_t kArithmetic = 4;
constexpr uint32_t kFp64 = 8;
constexpr uint32_t kSpecial = 17;
constexpr uint32_t kFp32Division = 45;
constexpr uint32_t kFp64Division = 110;
constexpr uint32_t kIntegerDivision = 126;
constexpr uint32_t kShuffle = 25;
constexpr uint32_t kBranch = 25;
constexpr uint32_t kBarrier = 12;
constexpr uint32_t kBarrierPerWarp = 2;
constexpr uint32_t kConstant = 34;
constexpr uint32_t kShared = 29;
constexpr uint32_t kFurtherPass = 2;
constexpr uint32_t kL1 = 40;
constexpr uint32_t kTexture = 95;
constexpr uint32_t kL2 = 298;
constexpr uint32_t kDram = 694;
constexpr uint32_t kAtomicRound = 95;  // Of the loop that stands for an atomic which shared memory lacks.
constexpr uint32_t kAtomicTurn = 54;   // From one success to the next, where several warps want one address.
constexpr uint32_t kFence = 671;
constexpr uint32_t kHandOver = 338;     // What a turn at a compare-and-swap takes beyond its loop and kL2.
constexpr uint32_t kNextBlock = 297;    // From the end of a block until another runs in its place.
constexpr uint32_t kColdStart = kDram;  // Derived: the first instructions are in no cache.
constexpr double kFetch = 2.8;          // For each instruction that runs for the first time, up to kNearInstructions.
constexpr double kFarFetch = 13;        // For each further one.
}  // namespace latency

// Cycles for which one instruction, pass or sector occupies a unit of its multiprocessor, when all of them are busy.
namespace busy {
constexpr double kIssue = 0.25;
constexpr double kLogic = 0.5;
constexpr double kSpecial = 2;
constexpr double kShuffle = 1;
constexpr double kWarpgroupStep = 1;  // The part of a wgmma that equals one m16n8k16.
constexpr double kAtomicRound = 3;
constexpr double kConstantPass = 2;
constexpr double kTexture = 4;
constexpr double kL2ReadSector = 1;
constexpr double kL2ReadLine = 1.9;
constexpr double kL2WriteSector = 2;
constexpr double kL2WriteLine = 4.1;
constexpr double kL2Alone = 0.5;  // What those four shrink to while the other multiprocessors are idle.
constexpr double kBlockStart = 158;
// Atomics from the whole GPU are serialised within each "place" of this many cache lines.
constexpr uint64_t kLinesOfAtomicPlace = 4;
constexpr double kAtomicSector = 1.45;
constexpr double kAtomicLine = 4.64;  // If all of its words are updated. Doubles take twice as long.
constexpr double kFloatAtomic = 3.5;
}  // namespace busy

constexpr double kNearInstructions = 4096;
constexpr uint32_t kFewestGlobalPasses = 2;

// The part of the L2 cache that a kernel can fill and still find its data there.
constexpr double kUsableL2 = 0.75;

// Times that overlap in part are combined as (a^p + b^p)^(1/p), with these exponents.
constexpr double kOverlapOfWaiting = 1.6;  // Published.
constexpr double kOverlapOfUnits = 4;      // Chosen.

struct Card {
  explicit Card(const gpus::Model& model);

  // The peak rate, with fused multiply-adds in all lanes.
  double operations_per_ns(double busy_cycles) const { return multiprocessors * cycles_per_ns * 64 / busy_cycles; }
  // What the resident blocks' shared memory leaves of a multiprocessor's L1.
  double l1_bytes(const records::LaunchFacts& launch) const;

  const gpus::Model& model;
  const gpus::Rates& rates;
  int multiprocessors;
  double cycles_per_ns;
  double dram_bytes_per_ns;
  double l2_bytes;
  double fp64_busy;
};

}  // namespace warpwise::profile
