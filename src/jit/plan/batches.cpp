// Finds the accesses whose bounds can be tested together.
#include <algorithm>

#include "jit/abi.h"

namespace warpwise::jit {
namespace {

using engine::Access;
using Nodes = std::span<const Node>;

// A batch is compiled twice. So it has little arithmetic, and a large kernel has batches only in its loops, or none.
constexpr size_t kMaxNodesBetween = 16;
constexpr size_t kNodesAfter = 8;  // They likely use what was loaded, which then needs no register.
constexpr size_t kMaxNodesOutsideLoops = 300;
constexpr size_t kMaxNodes = 1500;

bool can_be_tested_early(const Plan& plan, const Node& node) {
  if (!node.access || node.operation() == Operation::Opaque) return false;
  const Access& access = *node.access;
  if (node.immediate % access.size != 0 || std::abs(node.immediate) > MainRange::kMaxImmediate) return false;
  const Shape& shape = plan.shapes[node.address];
  if (access.space == ptx::Space::Shared)
    return access.kind != Access::Kind::Atomic && shape.kind == Shape::Kind::Linear && shape.step() % access.size == 0;
  if (plan.width == 1) return access.space == ptx::Space::Global || access.space == ptx::Space::Generic;
  if (access.space != ptx::Space::Global || access.kind == Access::Kind::Atomic) return false;
  if (shape.has_vector())
    return access.mode != Access::Mode::Address &&
           (plan.loaded.contains(node.address) || !plan.swizzled.contains(node.address));
  return shape.step() >= 0 && shape.step() % access.size == 0 &&
         MainRange::kSpread + shape.step() * plan.width + access.size <= MainRange::kMargin;
}

bool is_plain_arithmetic(const Node& node) {
  return node.is_function && node.flow == Flow::Next && !node.access && !node.needs_handler() &&
         !is_special_function(node.operation());
}

// Of the batch that starts with the first node. An address cannot be known early if it is read after a store.
size_t length_of_batch(const Plan& plan, Nodes nodes) {
  IdSet late(plan.shapes.size());
  bool has_stored = false;
  size_t length = 0;
  size_t index = 0;
  for (; index < nodes.size() && index <= length + kMaxNodesBetween; ++index) {
    const Node& node = nodes[index];
    if (can_be_tested_early(plan, node) && !late.contains(node.address)) {
      length = index + 1;
      has_stored |= node.access->kind != Access::Kind::Load;
    } else if (!is_plain_arithmetic(node)) {
      break;
    }
    const bool is_late =
        node.access ? has_stored : std::ranges::any_of(node.sources, [&](Id id) { return late.contains(id); });
    for (const Id result : node.results) is_late ? static_cast<void>(late.insert(result)) : late.erase(result);
  }
  return std::min(index, length + kNodesAfter);
}

std::vector<bool> find_feeders(const Plan& plan, Nodes nodes) {
  std::vector<bool> feeds(nodes.size());
  IdSet needed(plan.shapes.size());
  for (size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    feeds[index] = std::ranges::any_of(node.results, [&](Id id) { return needed.contains(id); });
    for (const Id result : node.results) needed.erase(result);
    if (node.access) {
      needed.insert(node.address);
      needed.insert(node.sources[0]);
    } else if (feeds[index]) {
      for (const Id source : node.sources) needed.insert(source);
    }
  }
  return feeds;
}

void find_outliving(Nodes batch, Nodes later, IdSet& outliving) {
  for (const Node& node : batch) {
    for (const Id result : node.results) {
      const auto reads = [&](const Node& reader) {
        return std::ranges::count(reader.sources, result) != 0 || (reader.access && reader.address == result);
      };
      if (std::ranges::any_of(later, reads)) outliving.insert(result);
    }
  }
}

}  // namespace

void find_batches(Plan& plan) {
  const Program& program = plan.program;
  plan.batches.resize(program.blocks.size());
  plan.outlives_batch = IdSet(plan.shapes.size());
  if (plan.is_quick || program.node_count > kMaxNodes || plan.runs_by_warps) return;
  for (uint32_t block = 0; block < program.blocks.size(); ++block) {
    if (plan.width > 1 && program.node_count > kMaxNodesOutsideLoops && !plan.is_in_loop(block)) continue;
    const Nodes nodes = program.blocks[block].nodes;
    for (size_t first = 0; first < nodes.size(); ++first) {
      if (!can_be_tested_early(plan, nodes[first])) continue;
      const size_t length = length_of_batch(plan, nodes.subspan(first));
      plan.batches[block].push_back({first, find_feeders(plan, nodes.subspan(first, length))});
      find_outliving(nodes.subspan(first, length), nodes.subspan(first + length), plan.outlives_batch);
      first += length - 1;
    }
  }
}

}  // namespace warpwise::jit
