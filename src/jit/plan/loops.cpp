// Finds the loops, and which of them may be waiting for another thread.
#include <algorithm>
#include <utility>

#include "jit/plan/plan.h"

namespace warpwise::jit {
namespace {

using Blocks = std::span<const ProgramBlock>;

Loop::Kind kind_of(Blocks body, size_t variable_count) {
  IdSet polled(variable_count);
  Loop::Kind kind = Loop::Kind::Works;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const ProgramBlock& block : body) {
      for (const Node& node : block.nodes) {
        const bool depends = std::ranges::any_of(node.sources, [&](Id source) { return polled.contains(source); });
        if (node.flow == Flow::Yield || (depends && node.flow == Flow::Branch)) return Loop::Kind::MayWait;
        if (node.polls) kind = Loop::Kind::Polls;
        for (const Id result : node.results) changed |= (node.polls || depends) && polled.insert(result);
      }
    }
  }
  return kind;
}

// Trying to take a lock does not count.
bool makes_progress(const Node& node, const IdSet& carried) {
  const Operation operation = node.operation();
  const bool changes_memory = node.access && node.access->kind != engine::Access::Kind::Load && !node.polls;
  const bool counts = node.access && node.access->kind == engine::Access::Kind::Atomic &&
                      operation != Operation::Opaque && operation != Operation::CompareAndSwap &&
                      operation != Operation::Exchange;
  return changes_memory || counts || operation == Operation::Clock || node.flow == Flow::Barrier ||
         node.flow == Flow::Call ||
         std::ranges::any_of(node.results, [&](Id result) { return carried.contains(result); });
}

void find_stepping(const Program& program, Blocks body, const IdSet& carried, IdSet& stepping) {
  for (int pass = 0; pass < 2; ++pass) {
    for (const ProgramBlock& block : body) {
      for (const Node& node : block.nodes) {
        const Operation operation = node.operation();
        if (node.access ||
            (operation != Operation::Add && operation != Operation::MultiplyWide && operation != Operation::Copy))
          continue;
        const Id result = node.results[0];
        const int64_t longest = program.variables[result].wide ? 64 : 8;  // In bytes, or in elements.
        const int64_t step = operation == Operation::Add ? program.constant(node, 1).value_or(0) : 0;
        if ((step > 0 && step <= longest && carried.contains(result)) ||
            std::ranges::any_of(node.sources, [&](Id source) { return stepping.contains(source); }))
          stepping.insert(result);
      }
    }
  }
}

// Whether every iteration moves an address by the same step, and accesses it.
bool walks_through_memory(const Program& program, Blocks body) {
  const auto moves_evenly = [&](Id address) {
    const auto writes = [&](const Node& node) { return node.writes(address); };
    size_t writers = 0;
    for (const ProgramBlock& block : body) writers += std::ranges::count_if(block.nodes, writes);
    const auto step = std::ranges::find_if(body.back().nodes, writes);
    return writers == 1 && step != body.back().nodes.end() && step->operation() == Operation::Add && !step->access &&
           !step->meaning.result.is_real() && step->sources[0] == address && program.variables[address].wide &&
           program.constant(*step, 1).value_or(0) != 0;
  };
  return std::ranges::any_of(body.front().nodes, [&](const Node& node) {
    return node.access && node.operation() != Operation::Opaque && moves_evenly(node.address);
  });
}

}  // namespace

void find_loops(Plan& plan) {
  const Blocks blocks = plan.program.blocks;
  plan.stepping = IdSet(plan.shapes.size());
  for (uint32_t latch = 0; latch < blocks.size(); ++latch) {
    for (const uint32_t header : blocks[latch].successors) {
      if (header > latch) continue;
      const Blocks body = blocks.subspan(header, latch + 1 - header);
      Loop loop{header, latch, kind_of(body, plan.shapes.size())};
      loop.has_waiting_loop = std::ranges::any_of(
          plan.loops, [&](const Loop& inner) { return inner.may_wait() && loop.contains(inner.latch); });
      const auto works = [&](const ProgramBlock& block) {
        return std::ranges::any_of(block.nodes,
                                   [&](const Node& node) { return makes_progress(node, plan.turns[header].live); });
      };
      if (loop.may_wait() && std::ranges::none_of(body, works)) loop.kind = Loop::Kind::OnlyWaits;
      plan.loops.push_back(loop);
      find_stepping(plan.program, body, plan.turns[header].live, plan.stepping);
    }
  }
  // An inner loop counts for the loop around it, which may never end.
  for (Loop& loop : plan.loops) {
    const auto around = std::ranges::count_if(plan.loops, [&](const Loop& each) { return each.contains(loop.latch); });
    loop.ends_by_itself = loop.kind == Loop::Kind::Works && around == 1 &&
                          walks_through_memory(plan.program, blocks.subspan(loop.header, loop.latch + 1 - loop.header));
  }
}

}  // namespace warpwise::jit
