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
constexpr size_t kMaxNodesOutsideLoops = 600;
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
  if (!shape.has_vector()) return shape.step() % access.size == 0;
  return (shape.kind == Shape::Kind::Varying || shape.scale > 0) && !plan.swizzled.contains(node.address);
}

bool is_plain_arithmetic(const Node& node) {
  return node.is_function && !node.results.empty() && node.flow == Flow::Next && !node.access &&
         !node.needs_handler() && !is_special_function(node.operation());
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
  // A branch is better off beside its comparison.
  const size_t longest = std::min(index, length + kNodesAfter);
  while (length < longest && !plan.predicates.contains(nodes[length].results[0])) ++length;
  return length;
}

// The loads of a word from the same address as the first node, whatever their immediates, up to the next store.
std::vector<size_t> loads_like_first(Nodes nodes) {
  const Node& first = nodes[0];
  std::vector<size_t> found;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    if (node.access && node.access->kind != Access::Kind::Load) break;
    if (node.access && node.sources == first.sources && node.access->size == 4 && node.meaning.source.bits == 32 &&
        node.access->space == first.access->space && node.access->mode == first.access->mode)
      found.push_back(index);
    if (std::ranges::find_first_of(node.results, first.sources) != node.results.end()) break;
  }
  return found;
}

void share_loads(const Plan& plan, Nodes nodes, std::span<Batch::Role> roles) {
  constexpr int64_t kBytes = 16;
  for (size_t maker = 0; maker < nodes.size(); ++maker) {
    const Node& node = nodes[maker];
    if (!node.access || node.access->space != ptx::Space::Global || roles[maker].load) continue;
    const Shape& shape = plan.shapes[node.address];
    if (!shape.has_vector() && shape.step() >= 0 && shape.step() <= kBytes) continue;
    std::vector<size_t> sharers = loads_like_first(nodes.subspan(maker));
    if (sharers.empty() || sharers[0] != 0) continue;
    const auto immediate = [&](size_t sharer) { return nodes[maker + sharer].immediate; };
    std::erase_if(sharers,
                  [&](size_t each) { return roles[maker + each].load || immediate(each) <= node.immediate - kBytes; });
    const int64_t lowest = immediate(std::ranges::min(sharers, {}, immediate));
    std::erase_if(sharers, [&](size_t each) { return immediate(each) >= lowest + kBytes; });
    if (sharers.size() < 2) continue;
    const unsigned words = immediate(std::ranges::max(sharers, {}, immediate)) < lowest + 8 ? 2 : 4;
    for (const size_t each : sharers)
      roles[maker + each].load = {maker, words, static_cast<int>((immediate(each) - lowest) / 4)};
  }
}

std::vector<Batch::Role> find_roles(const Plan& plan, Nodes nodes) {
  std::vector<Batch::Role> roles(nodes.size());
  if (plan.unrolls_lanes()) share_loads(plan, nodes, roles);
  IdSet needed(plan.shapes.size());
  for (size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    Batch::Role& role = roles[index];
    role.feeds_address |= std::ranges::any_of(node.results, [&](Id id) { return needed.contains(id); });
    if (role.feeds_address && role.load) roles[role.load->maker].feeds_address = true;
    for (const Id result : node.results) needed.erase(result);
    if (node.access) {
      needed.insert(node.address);
      needed.insert(node.sources[0]);
    } else if (role.feeds_address) {
      for (const Id source : node.sources) needed.insert(source);
    }
  }
  return roles;
}

void find_outliving(Nodes batch, Nodes later, IdSet& outliving) {
  for (const Node& node : batch) {
    for (const Id result : node.results) {
      const auto reads = [&](const Node& reader) { return reader.reads(result); };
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
      plan.batches[block].push_back({first, find_roles(plan, nodes.subspan(first, length))});
      find_outliving(nodes.subspan(first, length), nodes.subspan(first + length), plan.outlives_batch);
      first += length - 1;
    }
  }
}

}  // namespace warpwise::jit
