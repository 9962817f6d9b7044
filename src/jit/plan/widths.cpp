// How many lanes a slice should have. Where the analysis cannot tell, it names several, for a Contest to choose from.
#include <algorithm>

#include "engine/run/simd.h"
#include "jit/plan/plan.h"

namespace warpwise::jit {
namespace {

using engine::kWarpSize;

constexpr int kNarrowestVector = 8;

template <class Test>
size_t count_nodes(const Plan& plan, Test test) {
  size_t count = 0;
  for (uint32_t block = 0; block < plan.turns.size(); ++block)
    count +=
        std::ranges::count_if(plan.program.blocks[block].nodes, [&](const Node& node) { return test(node, block); });
  return count;
}

// With AVX2, the code for a whole warp takes twice as long to compile as that for 16 lanes.
bool compiles_quickly(const Plan& plan) {
  constexpr size_t kMaxNodes = 400;
  constexpr size_t kAccessInNodes = 8;
  constexpr size_t kSpecialFunctionInNodes = 30;
  const auto accesses = [](const Node& node, uint32_t) { return node.access.has_value(); };
  const auto is_special = [](const Node& node, uint32_t) { return is_special_function(node.operation()); };
  return plan.program.node_count + kAccessInNodes * count_nodes(plan, accesses) +
             kSpecialFunctionInNodes * count_nodes(plan, is_special) <=
         kMaxNodes;
}

// Such a kernel gains more from a second vector in its loops than it loses by accessing memory lane by lane.
bool mostly_computes(const Plan& plan) {
  constexpr size_t kMaxAccesses = 4;
  return !plan.loops.empty() &&
         count_nodes(plan, [](const Node& node, uint32_t) { return node.access.has_value(); }) <= kMaxAccesses &&
         count_nodes(plan, [&](const Node& node, uint32_t block) { return node.access && plan.is_in_loop(block); }) ==
             0;
}

// The interpreter's handlers take as long for one lane as for a warp.
bool relies_on_handlers(const Plan& plan) {
  constexpr size_t kCostInNodes = 50;
  const auto is_opaque = [](const Node& node, uint32_t) { return node.needs_handler(); };
  return count_nodes(plan, is_opaque) * kCostInNodes > plan.program.node_count;
}

bool goes_lane_by_lane(const Plan& plan, const Node& node) {
  if (!node.access) return false;
  const Shape& shape = plan.shapes[node.address];
  if (node.access->space == ptx::Space::Local) return !plan.interleaves_local || !shape.is_uniform();
  return shape.has_vector() || std::abs(shape.step()) > 2 * node.access->size ||
         node.access->kind == engine::Access::Kind::Atomic;
}

bool has_uneven_length(const Plan& plan, const Loop& loop) {
  for (uint32_t block = loop.header; block <= loop.latch; ++block) {
    const auto leaves = [&](uint32_t next) { return !loop.contains(next); };
    if (plan.turns[block].diverges && std::ranges::any_of(plan.program.blocks[block].successors, leaves)) return true;
  }
  return false;
}

// Whether each thread steps through elements of its own, as through a row of a sparse matrix.
bool walks_own_elements(const Plan& plan, const Loop& loop) {
  return count_nodes(plan, [&](const Node& node, uint32_t block) {
           return loop.contains(block) && goes_lane_by_lane(plan, node) && plan.stepping.contains(node.address);
         }) != 0;
}

bool notices_lockstep(const Plan& plan) {
  const auto notices = [](const Node& node, uint32_t) {
    return node.polls || node.shows_order || node.operation() == Operation::ActiveMask || node.flow == Flow::Collective;
  };
  return plan.runs_by_warps || count_nodes(plan, notices) != 0;
}

}  // namespace

// Whether the program could tell that the lanes of a warp do not move together. Kernels for a single warp are those
// that most often rely on that without saying so.
bool needs_whole_warps(const Plan& plan) { return plan.program.shape.count() <= kWarpSize || notices_lockstep(plan); }

int lockstep_width(const Plan& plan) {
  if (notices_lockstep(plan)) return kWarpSize;
  const auto threads = static_cast<int>(std::bit_ceil(plan.program.shape.count()));
  return threads == 1 ? 1 : std::max(threads, kNarrowestVector);
}

int vector_width(const Plan& plan) {
  // Several vectors share a slice's scalar work, and the processor has one to work on while another's result is under
  // way.
  const int preferred =
      engine::simd_level() == engine::SimdLevel::Avx512 || compiles_quickly(plan) || relies_on_handlers(plan) ? 32 : 16;
  const engine::Dim3& shape = plan.program.shape;
  if (shape.x == shape.count() || mostly_computes(plan)) return preferred;
  for (int width = preferred; width >= kNarrowestVector; width /= 2) {
    if (shape.x % width == 0) return width;
  }
  return preferred;
}

std::vector<int> promising_widths(const Plan& plan) {
  std::vector<int> widths{plan.width};
  if (needs_whole_warps(plan)) return widths;
  const auto is_uneven = [&](const Loop& loop) { return has_uneven_length(plan, loop); };
  const bool has_uneven_loops = std::ranges::any_of(plan.loops, is_uneven);
  const auto walks = [&](const Loop& loop) { return is_uneven(loop) && walks_own_elements(plan, loop); };
  // Such a loop likely has most of the work.
  const auto is_even_within_uneven = [&](const Loop& loop) {
    const auto is_around = [&](const Loop& outer) { return outer.contains(loop.latch) && is_uneven(outer); };
    return !is_uneven(loop) && std::ranges::any_of(plan.loops, is_around);
  };
  if (std::ranges::any_of(plan.loops, walks) && std::ranges::none_of(plan.loops, is_even_within_uneven)) {
    widths.insert(widths.begin(), 1);
  } else if (has_uneven_loops ||
             count_nodes(plan, [&](const Node& node, uint32_t) { return goes_lane_by_lane(plan, node); }) != 0) {
    widths.push_back(1);
  }
  const engine::Dim3& shape = plan.program.shape;
  if (plan.width < kWarpSize && !has_uneven_loops && plan.unrolls_lanes() &&
      (shape.x % kWarpSize == 0 || shape.x == shape.count())) {
    widths.push_back(kWarpSize);
  } else if (!plan.loops.empty() && plan.width > kNarrowestVector) {
    // Fewer lanes idle less in an uneven loop, and leave more registers for a large one.
    widths.push_back(plan.width / 2);
  }
  return widths;
}

}  // namespace warpwise::jit
