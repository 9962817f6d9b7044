// What compiled code and the runner share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/run/block.h"
#include "jit/plan/plan.h"

namespace warpwise::jit {

// A slice is the lanes of a warp that compiled code runs together; a round runs every slice to its next stop. This is a
// slice's state between two rounds. Its saved masks and variables follow it in memory.
struct alignas(64) Slice {
  static constexpr uint32_t kNotStarted = 0;
  static constexpr uint32_t kFinished = 1;
  static constexpr uint32_t kFirstStop = 2;

  uint32_t place = kNotStarted;  // Or kFirstStop plus the index of a Stop.
  uint32_t lanes = 0;            // The lanes at that place. In compiled code, bit 0 is the slice's first lane.
  uint32_t votes = 0;            // For a barrier that counts votes.
  uint32_t warp = 0;
  uint64_t first_lane = 0;                        // Within the warp.
  std::array<const std::byte*, 2> thread_bank{};  // At the first lane: of narrow registers, and of wide ones.
  std::byte* local = nullptr;                     // The first lane's.
  uint32_t local_stride = 0;
};

// The addresses that one access can use without consulting the page table: `start + (n << shift)` for n below `count`.
// The shift is that of the access's alignment, so one comparison tests both bounds and alignment.
struct Window {
  uint64_t start = 0;
  uint64_t count = 0;
  std::byte* contents = nullptr;
};

// The memory that holds most of a launch's buffers. Code keeps it in registers, and tries it before any Window. Its
// size leaves out a margin at the end, so one test serves all the lanes, and all the accesses just above an address.
struct MainRange {
  static constexpr int64_t kMargin = 4096;
  static constexpr int64_t kSpread = 256;  // Of the accesses that share a test.
  static constexpr int64_t kMaxImmediate = 1 << 28;

  uint64_t start = 0;
  uint64_t size = 0;
  std::byte* contents = nullptr;
};

// The scalar parts of a value that is Linear, or Scaled with a linear index.
struct Parts {
  uint64_t base = 0;
  uint32_t index = 0;
};

// The windows follow it in memory.
struct Context {
  static constexpr size_t kStagingBytes = engine::register_bytes(true);

  // A detour: the interpreter runs the operation of an InterpreterCall, with its operands in `parts` and `staging`.
  void (*take_detour)(Context* context, Slice* slice, uint32_t detour, uint32_t lanes) = nullptr;
  void* runner = nullptr;
  const std::byte* launch_bank = nullptr;
  const std::byte* block_bank = nullptr;
  std::byte* shared = nullptr;
  Slice* slices = nullptr;
  MainRange main_range;
  uint32_t shared_origin = 0;
  uint32_t barrier_number = 0;  // These two are set by code that runs by warps.
  uint32_t barrier_threads = 0;
  engine::Block::BarrierCount barrier_count;  // Of the last barrier.
  std::array<Parts, engine::kMaxOperands> parts;
  alignas(64) std::array<std::byte, engine::kMaxOperands * kStagingBytes> staging;
};

// Compiled code runs each slice of the block, or one warp, to its next stop, and returns these bits as the outcome.
using Round = uint32_t (*)(Context*);
constexpr uint32_t kAtBarrier = 1;
constexpr uint32_t kHasVoted = 2;
constexpr uint32_t kNeedsInterpreter = 4;
constexpr uint32_t kIsStuck = 8;  // The warp has spent the whole round in one loop that may wait.

// How a variable is stored in a slice's state: its Parts, if it has a base, and then its vector, if it has one.
struct Saved {
  engine::Operand home;
  uint32_t call = 0;
  Shape shape;
  bool loose = false;
  uint32_t parts = 0;  // Offsets from the Slice.
  uint32_t vector = 0;
};

// A point at which a slice can pause between two rounds, in the interpreter's terms.
struct Stop {
  enum class Kind : uint8_t { Barrier, LongLoop, Waiting, HandOver };
  struct Group {
    uint32_t origin = 0;
    uint32_t mask = 0;                // Its offset from the Slice.
    std::vector<uint32_t> variables;  // Those that its lanes need, in Layout::saved.
  };
  Kind kind = Kind::HandOver;
  std::vector<Group> groups;  // The running lanes, and then those that may be parked.
};

// An operation that compiled code leaves to the interpreter: always, or when its own fast path fails.
struct InterpreterCall {
  struct Packed {
    uint32_t operand = 0;
    Shape shape;
  };
  uint32_t origin = 0;
  std::vector<Packed> packed;  // Sources passed as Parts. Hoisted ones stay in their banks; the rest are staged.
  std::vector<uint32_t> windows;
};

// The size and alignment that an access needs from its Window.
struct Reach {
  uint64_t bytes = 0;
  unsigned shift = 0;
};

// All that the runner needs to know of a kernel's code.
struct Layout {
  struct Sizes {
    int width = 0;
    uint32_t slice_bytes = sizeof(Slice);
    uint32_t local_bytes = 0;
    uint32_t interleaved_local = 0;  // Its offset from the Slice, or zero if local memory is the interpreter's.
    bool runs_by_warps = false;
    bool resumes = false;  // Without this, every round starts each slice anew.
  };
  Sizes sizes;
  std::vector<Saved> saved;
  std::vector<Stop> stops;
  std::vector<InterpreterCall> detours;
  std::vector<Reach> windows;
  std::vector<int> other_widths;  // Those that may be faster.
};

}  // namespace warpwise::jit
