// What `warpwise profile` finds, as data. docs/reference/profile.md defines each figure.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "records/source.h"
#include "support/enum_array.h"

namespace warpwise::records {

// Set by --exact.
constexpr const char* kExactVariable = "WARPWISE_EXACT";

// Instructions and requests count once for a warp, operations once for each active lane.
enum class Counter : uint8_t {
  WarpInstructions,
  ThreadInstructions,
  Fp32Instructions,
  Fp64Instructions,
  LogicInstructions,
  SpecialInstructions,
  TensorInstructions,     // Counted in equivalents of m16n8k16 with 16-bit elements.
  WarpgroupInstructions,  // The part of TensorInstructions that comes from wgmma.
  DivisionInstructions,   // Instructions in the routines that implement a division or a square root.
  Promotions,             // From float to double.
  Shuffles,
  Fp16Operations,
  Fp32Operations,
  Fp64Operations,
  TensorOperations,
  Branches,
  DivergentBranches,
  Barriers,
  GlobalLoadRequests,
  GlobalLoadSectors,
  GlobalLoadIdealSectors,
  GlobalStoreRequests,
  GlobalStoreSectors,
  GlobalStoreIdealSectors,
  SharedRequests,
  SharedConflictedRequests,
  SharedWavefronts,
  SharedIdealWavefronts,
  LocalRequests,
  LocalSectors,
  SpillLoads,
  SpillStores,
  ConstantRequests,
  ConstantPasses,
  TextureRequests,
  AtomicRequests,
  AtomicSectors,
  AtomicConflicts,  // Lanes that update the same address as another of their warp.
  AtomicRounds,     // Of the loops by which ptxas makes up for atomics that shared memory lacks.
  L1Passes,
  L2ReadSectors,
  L2ReadLines,
  L2WriteSectors,
  L2WriteLines,
  DramReadBytes,  // These three belong to a kernel, not to a line.
  DramWriteBytes,
  IdleBlocks,
  Count
};
using Counters = support::EnumArray<Counter, uint64_t>;

// What can limit a kernel's speed.
enum class Unit : uint8_t {
  Launch,
  Latency,
  BlockStarts,
  Issue,
  Fp32,
  Fp64,
  Logic,
  Special,
  Tensor,
  L1,
  Constant,
  Texture,
  L2,
  Atomics,
  Dram,
  HostLink,
  Count
};

struct Estimate {
  Unit bottleneck() const;

  double ns = 0;
  support::EnumArray<Unit, double> unit_ns;  // What each would take if it were the only limit.
};

// The one access of a line that was furthest from the ideal.
struct Sample {
  static constexpr int64_t kIdle = -1;

  uint32_t excess() const { return cost - ideal; }
  // The distance from lane to lane, if it is the same for the first few active ones.
  std::optional<int64_t> stride() const;

  std::array<int64_t, 32> offsets{};  // Of each lane, in bytes from the start of a 128-byte line; or kIdle.
  uint32_t size = 0;
  bool is_store = false;
  uint32_t cost = 0;  // Sectors or wavefronts.
  uint32_t ideal = 0;
  uint64_t block = 0;  // The linear index.
  uint32_t warp = 0;
  std::string variable;  // Of shared memory, where it is known.
};

struct LineProfile {
  Counters counters;
  std::optional<Sample> worst_global;
  std::optional<Sample> worst_shared;
};

enum class Slowdown : uint8_t {
  ScatteredLoads,
  ScatteredStores,
  BankConflicts,
  RepeatedLoads,
  RepeatedSharedLoads,
  Divergence,
  PartialWarps,
  LocalMemory,
  Spills,
  ConstantSerialisation,
  AtomicContention,
  RetriedAtomics,
  ChainedBlocks,
  DoublePrecision,
  Division,
  LowOccupancy,
  SmallGrid,
  Tail,
  IdleBlocks,
  PageableCopies,  // From here on they concern the program, not a kernel.
  SmallCopies,
  NoOverlap,
  Count
};

// Why an estimate may be further off than usual.
enum class Doubt : uint8_t {
  Spills,
  LocalMemory,
  WorkQueue,
  Waits,
  Rereads,
  RuntimeCalls,
  ManagedMemory,
  UnevenSample,
  Count
};

// Spare elements in a shared array, at the end of each row or else at even distances.
struct Padding {
  uint32_t row_length = 0;  // In elements, with the spare ones.
  uint64_t removed_wavefronts = 0;
  uint32_t spare_elements = 1;
  uint32_t element_bytes = 4;
  bool is_of_rows = true;
};

struct Advice {
  Slowdown problem{};
  SourceLocation location;  // Empty if it is about the whole kernel or program.
  double saved_ns = 0;
  uint64_t launches = 1;  // The number of launches in which it applied.
  std::optional<Padding> padding;
  std::string message;  // Filled in by the report.
};

// How a kernel was launched, and what it takes from a multiprocessor.
struct LaunchFacts {
  uint64_t blocks() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }
  int threads() const { return static_cast<int>(block[0] * block[1] * block[2]); }
  int warps() const { return (threads() + 31) / 32; }
  uint64_t shared_bytes() const { return static_shared_bytes + dynamic_shared_bytes; }

  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  int registers_per_thread = 0;
  uint64_t static_shared_bytes = 0;
  uint64_t dynamic_shared_bytes = 0;
  uint64_t local_bytes = 0;
  uint64_t spill_bytes = 0;
  int carveout_percent = -1;
  int blocks_per_sm = 0;
  int max_warps_per_sm = 0;
  double occupancy = 0;
  std::string occupancy_limiter;
  double waves = 0;
  double estimated_ns = 0;  // Of this one launch.
  bool is_opencl = false;
};

// How much of a kernel's work was watched. The figures of the rest are inferred.
struct Coverage {
  bool is_sample() const { return watched_blocks < blocks; }

  uint64_t blocks = 0;
  uint64_t watched_blocks = 0;
  uint64_t watched_launches = 0;
};

struct KernelProfile {
  void merge(const KernelProfile& other);
  // Whether it is one of CUB's or Thrust's.
  bool is_of_library() const;

  std::string signature;
  uint64_t launches = 0;
  uint64_t faulted_launches = 0;
  LaunchFacts launch;  // The longest one.
  Coverage coverage;
  Counters counters;
  Estimate estimate;
  std::set<Doubt> doubts;
  std::map<SourceLocation, LineProfile> lines;
  std::vector<Advice> advice;
  std::string next_step;  // Filled in by the report.
};

enum class Activity : uint8_t { Kernel, HostToDevice, DeviceToHost, DeviceToDevice, Fill, Count };

struct Transfers {
  bool involves_host() const { return kind == Activity::HostToDevice || kind == Activity::DeviceToHost; }

  Activity kind{};
  bool pageable = false;
  uint64_t count = 0;
  uint64_t bytes = 0;
  double estimated_ns = 0;
};

// The calls of one function of a library such as cuBLAS. They run no kernel, so their time comes from these two counts.
struct LibraryCalls {
  uint64_t calls = 0;
  double operations = 0;
  uint64_t bytes = 0;
  double rough_ns = 0;
};

// One thing that a GPU does, at its estimated time.
struct Span {
  Activity kind{};
  std::string name;     // Of a kernel.
  uint64_t stream = 0;  // Zero within a graph or a nested launch.
  uint64_t bytes = 0;
  double start_ns = 0;
  double end_ns = 0;
};

// The most that the GPU can do in a nanosecond.
struct Peaks {
  double fp32_operations = 0;
  double fp64_operations = 0;
  double dram_bytes = 0;
};

struct Profile {
  static constexpr size_t kMaxSpans = 2000;
  // Raised whenever the same program gets other estimates, so that a baseline's are not held against them.
  static constexpr int kModel = 3;

  // Adds what came later, or what another process did.
  void merge(const Profile& other);
  void add(const Transfers& more);
  // Of the transfers and kernels together, as if none overlapped.
  double busy_ns() const;

  std::string gpu;
  Peaks peaks;
  std::map<std::string, KernelProfile> kernels;  // By signature.
  std::vector<Transfers> transfers;
  std::vector<Span> spans;  // The first kMaxSpans.
  double elapsed_ns = 0;
  double overlapped_ns = 0;  // The time saved by doing several things at once.
  std::vector<Advice> advice;
  int64_t unfinished_processes = 0;  // Those that ended with records still to send.
  // Whether it covers work that cudaProfilerStart selected. If any profile does, the others are left out.
  bool is_selected = false;
  // How often each of a framework's operators has run on the CPU in place of a kernel. They have no counters or time.
  std::map<std::string, uint64_t> not_simulated;
  std::map<std::string, LibraryCalls> library_calls;  // By name.
  // The launches that failed or never ended, by their kernel's name and the reason.
  std::map<std::string, std::map<std::string, uint64_t>> missing_launches;
  uint64_t unselected_launches = 0;  // Those that --kernel has left out.
  int model = kModel;
};

// As the JSON spells them.
std::string_view name_of(Counter counter);
std::string_view name_of(Unit unit);
std::string_view name_of(Slowdown problem);
std::string_view name_of(Doubt doubt);
std::string_view name_of(Activity activity);

// Figures that follow from the counters.
uint64_t floating_point_operations(const Counters& counters);
uint64_t dram_bytes(const Counters& counters);
double active_threads_per_warp(const Counters& counters);
// Zero if `whole` is zero.
double ratio(double part, double whole);

}  // namespace warpwise::records
