// The results of analysing a program, from which its code is generated.
//
// Compiled code runs a slice of a warp at a time, from one barrier to the next. It follows the interpreter's rule: the
// lanes that are earliest in the code run, and the others are parked until those catch up with them.
#pragma once

#include <set>

#include "jit/plan/id_set.h"
#include "jit/plan/program.h"

namespace warpwise::jit {

// Bounds and alignment that hold for every value of a variable, as an unsigned number.
struct Range {
  uint64_t low = 0;
  uint64_t high = 0;
  unsigned zeros = 0;        // Low bits that are clear.
  unsigned first_zeros = 0;  // The same for the first lane of a slice.

  bool operator==(const Range&) const = default;
};

// How a variable's value differs between the lanes of a slice.
struct Shape {
  enum class Kind : uint8_t {
    Linear,   // base + stride * lane, wrapping around. Only the base is computed.
    Scaled,   // base + scale * index, where the index has 32 bits and is itself linear or varying.
    Varying,  // In any way.
  };

  Kind kind = Kind::Linear;
  int64_t stride = 0;  // For Scaled, that of the index.
  int64_t scale = 0;
  bool signed_index = false;
  bool varying_index = false;

  static Shape varying() { return {Kind::Varying}; }
  bool is_uniform() const { return kind == Kind::Linear && stride == 0; }
  bool has_base() const { return kind != Kind::Varying; }
  bool has_vector() const { return kind == Kind::Varying || varying_index; }
  // The difference between neighbouring lanes, for a shape that has no vector.
  int64_t step() const { return kind == Kind::Scaled ? stride * scale : stride; }
  bool operator==(const Shape&) const = default;
};

// Ordered as the blocks are.
using BlockSet = std::set<uint32_t>;

// Consecutive nodes of a basic block, whose accesses are all tested before any of them has an effect.
// If they pass, the nodes run without a branch. If not, a second copy of them runs, in which each access is on its own.
struct Batch {
  // Loads that go lane by lane, and read neighbouring words, share one wider load. The first of them makes it.
  struct SharedLoad {
    size_t maker = 0;
    unsigned words = 0;  // 2 or 4.
    int word = 0;        // The node's own.
  };
  struct Role {
    bool feeds_address = false;
    std::optional<SharedLoad> load;
  };

  size_t first = 0;
  std::vector<Role> roles;  // For each node.
};

// The possible state of a slice's lanes when a basic block runs.
struct Turn {
  BlockSet parked;           // Later blocks at which other lanes may be waiting meanwhile.
  bool diverges = false;     // The block's own lanes may leave it by different edges.
  bool is_awaited = false;   // Lanes may have been parked at it.
  bool may_be_idle = false;  // It may have no lanes at all.
  bool is_thinned = false;   // Some of the slice's threads may have exited, or not exist.
  IdSet live;                // Variables that are live at its start.
  IdSet unsaved;             // Variables written between the last barrier and its start.

  bool is_full() const { return parked.empty() && !is_thinned; }
};

// The blocks from `header` to `latch`, which has the only edge back.
struct Loop {
  enum class Kind : uint8_t {
    Works,
    Polls,      // It reads what other threads can change, but does not branch on that.
    MayWait,    // It does.
    OnlyWaits,  // And it does nothing else, so one more iteration is of no use until another thread has run.
  };

  uint32_t header = 0;
  uint32_t latch = 0;
  Kind kind = Kind::Works;
  bool has_waiting_loop = false;
  bool ends_by_itself = false;  // It walks through memory, so at the latest it ends in a fault.

  bool contains(uint32_t block) const { return header <= block && block <= latch; }
  bool may_wait() const { return kind >= Kind::MayWait; }
};

struct Plan {
  Program program;
  int width = 0;            // Lanes in a slice. With one, the code is scalar and nothing diverges.
  bool is_quick = false;    // To compile. Accesses that would go lane by lane are then left to the interpreter.
  std::vector<Loop> loops;  // Inner ones first.
  // Its warps wait for each other in other ways than at one barrier for all. A round then runs a single warp.
  bool runs_by_warps = false;
  // Compiled code keeps local memory itself, with the lanes' words side by side.
  bool interleaves_local = false;
  bool has_generic_local_addresses = false;
  std::vector<Range> ranges;
  std::vector<Shape> shapes;
  std::vector<Turn> turns;
  // A loose float may be any NaN where the GPU gives its canonical one. It is fixed only where its bits can be seen.
  IdSet loose;
  // Variables that come from an exclusive or. As addresses, they may be consecutive in another order.
  IdSet swizzled;
  // Variables whose bits are all set or all clear: comparisons, and their combinations.
  IdSet predicates;
  // Variables that a loop advances in small steps. As addresses, they walk through an array.
  IdSet stepping;
  // Variables whose lanes differ by what they have read from global memory. As addresses, they are rarely
  // consecutive.
  IdSet loaded;
  std::vector<std::vector<Batch>> batches;  // For each block.
  IdSet outlives_batch;

  // Whether every slice lies within one row of the thread block.
  bool has_straight_rows() const { return program.shape.x % width == 0 || program.shape.x == program.shape.count(); }
  // Code for each lane is long. In a large kernel it would take longer to compile than it saves over a loop.
  bool unrolls_lanes() const { return program.node_count <= 600; }
  bool is_in_loop(uint32_t block) const;
  // Whether a write in that block must preserve the values of parked lanes.
  bool must_blend(Id variable, uint32_t block) const;
  // What the block's own lanes need before its last node.
  IdSet live_before_last(uint32_t block) const;
};

// Throws a NotCompilable. Any width up to a warp's gives the same results, unless the program needs whole warps: it
// then gets those. The default is vector_width().
Plan make_plan(Program program, std::optional<int> width, bool is_quick = false);

// widths.cpp
bool needs_whole_warps(const Plan& plan);
int lockstep_width(const Plan& plan);
// From the live variables and the loops.
int vector_width(const Plan& plan);
// From a whole plan of that width: the widths that may be fastest, the likeliest first.
std::vector<int> promising_widths(const Plan& plan);

// It comes before the analyses.
void separate_counters(Program& program);
// The analyses, in the order in which make_plan runs them.
void find_live_variables(Plan& plan);
void find_loops(Plan& plan);
void find_ranges(Plan& plan);
// nvcc adds with an `or` where the two have no bit in common.
void turn_ors_into_sums(Plan& plan);
// These two depend on each other, and only ever weaken their results. They return whether anything changed.
bool find_turns(Plan& plan);
bool find_shapes(Plan& plan, IdSet& shaped);
void find_loose_floats(Plan& plan);
void find_batches(Plan& plan);

// Derived from the shapes of the node's sources.
Shape shape_of_result(const Plan& plan, const Node& node);
// Whether it masks a 64-bit vector down to 32 bits, as for an offset into a table.
bool is_narrowed(const Plan& plan, const Node& node);
bool ignores_nan_bits(const Meaning& meaning);
bool may_give_any_nan(const Meaning& meaning);

}  // namespace warpwise::jit
