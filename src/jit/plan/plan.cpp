#include "jit/plan/plan.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace warpwise::jit {
namespace {

bool has_partial_barriers(const Program& program) {
  std::optional<int64_t> first;
  return std::ranges::any_of(program.blocks, [&](const ProgramBlock& block) {
    if (block.flow() != Flow::Barrier) return false;
    const Node& barrier = block.nodes.back();
    const std::optional<int64_t> number = program.constant(barrier, 0);
    if (!first) first = number;
    return !number || number != first || program.constant(barrier, 1) != 0 ||
           static_cast<engine::BarrierKind>(barrier.immediate) == engine::BarrierKind::Arrive;
  });
}

// It cannot be interleaved if the interpreter's handlers can reach it, through a generic address or in a call.
void place_local_memory(Plan& plan) {
  const Program& program = plan.program;
  plan.has_generic_local_addresses = std::ranges::any_of(program.variables, [](const Variable& variable) {
    return variable.constant.value_or(0) - engine::kLocalWindow < engine::kWindowSize;
  });
  const auto calls = [](const ProgramBlock& block) { return block.flow() == Flow::Call; };
  plan.interleaves_local = plan.width > 1 && program.local_bytes != 0 && !plan.has_generic_local_addresses &&
                           std::ranges::none_of(program.blocks, calls);
}

void find_shapes_and_turns(Plan& plan) {
  IdSet shaped(plan.shapes.size());
  const auto settle = [&] {
    for (bool changed = true; changed;) {
      changed = find_shapes(plan, shaped);
      changed |= find_turns(plan);
    }
  };
  settle();
  // An address that seemed uniform at first, and then Scaled, has ended up as Varying. Now its index's shape is known.
  for (Id id = 0; id < plan.shapes.size(); ++id) {
    if (!plan.program.variables[id].wide || plan.shapes[id].has_base()) continue;
    shaped.erase(id);
    plan.shapes[id] = {};
  }
  settle();
}

IdSet find_loaded(const Plan& plan) {
  using enum Operation;
  IdSet loaded(plan.shapes.size());
  const auto is_loaded = [&](Id id) { return loaded.contains(id); };
  const auto adds_no_order = [&](Id id) { return is_loaded(id) || plan.shapes[id].is_uniform(); };
  plan.program.for_each_node([&](const Node& node) {
    const Operation operation = node.operation();
    const bool may_keep_order = operation == Add || operation == Subtract || operation == MultiplyAdd ||
                                operation == Select || operation == Minimum || operation == Maximum;
    const bool passes_on = node.is_function && std::ranges::any_of(node.sources, is_loaded) &&
                           (!may_keep_order || std::ranges::all_of(node.sources, adds_no_order));
    if (passes_on || (operation == Load && node.access->space == ptx::Space::Global)) {
      for (const Id result : node.results) {
        if (plan.shapes[result].has_vector()) loaded.insert(result);
      }
    }
  });
  return loaded;
}

IdSet find_swizzled(const Plan& plan) {
  IdSet swizzled(plan.shapes.size());
  plan.program.for_each_node([&](const Node& node) {
    const bool has_swizzled_source = std::ranges::any_of(node.sources, [&](Id id) { return swizzled.contains(id); });
    if (node.is_function && (node.operation() == Operation::Xor || has_swizzled_source)) {
      for (const Id result : node.results) {
        if (!plan.loaded.contains(result)) swizzled.insert(result);
      }
    }
  });
  return swizzled;
}

IdSet find_predicates(const Program& program) {
  using enum Operation;
  IdSet predicates(program.variables.size());
  for (Id id = 0; id < program.variables.size(); ++id) {
    if (!program.variables[id].constant) predicates.insert(id);
  }
  for (bool changed = true; std::exchange(changed, false);) {
    program.for_each_node([&](const Node& node) {
      const Operation operation = node.operation();
      const bool combines = operation >= And && operation <= Not && !node.access &&
                            std::ranges::all_of(node.sources, [&](Id id) { return predicates.contains(id); });
      if (combines || (operation >= Equal && operation <= Ordered)) return;
      for (const Id result : node.results) {
        changed |= predicates.contains(result);
        predicates.erase(result);
      }
    });
  }
  return predicates;
}

void step_back(const Program& program, const Node& node, IdSet& live) {
  for (const Id result : node.results) live.erase(result);
  const auto need = [&](Id source) {
    if (!program.variables[source].is_given()) live.insert(source);
  };
  std::ranges::for_each(node.sources, need);
  if (node.access) need(node.address);
}

IdSet live_at_end(const Plan& plan, uint32_t block) {
  IdSet live(plan.program.variables.size());
  for (const uint32_t next : plan.program.blocks[block].successors) live.insert(plan.turns[next].live);
  return live;
}

}  // namespace

bool Plan::must_blend(Id variable, uint32_t block) const {
  return std::ranges::any_of(turns[block].parked, [&](uint32_t other) { return turns[other].live.contains(variable); });
}

bool Plan::is_in_loop(uint32_t block) const {
  return std::ranges::any_of(loops, [&](const Loop& loop) { return loop.contains(block); });
}

IdSet Plan::live_before_last(uint32_t block) const {
  IdSet live = live_at_end(*this, block);
  step_back(program, program.blocks[block].nodes.back(), live);
  return live;
}

void find_live_variables(Plan& plan) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (uint32_t block = plan.turns.size(); block-- > 0;) {
      IdSet live = live_at_end(plan, block);
      for (const Node& node : std::views::reverse(plan.program.blocks[block].nodes))
        step_back(plan.program, node, live);
      changed |= plan.turns[block].live.insert(live);
    }
  }
}

Plan make_plan(Program program, std::optional<int> width, bool is_quick) {
  separate_counters(program);
  Plan plan{.program = std::move(program), .is_quick = is_quick};
  const IdSet none(plan.program.variables.size());
  plan.turns.assign(plan.program.blocks.size(), {.live = none, .unsaved = none});
  plan.shapes.resize(plan.program.variables.size());
  find_live_variables(plan);
  find_loops(plan);
  plan.runs_by_warps = plan.program.is_in_clusters || has_partial_barriers(plan.program) ||
                       std::ranges::any_of(plan.loops, &Loop::may_wait);
  plan.width = needs_whole_warps(plan) ? lockstep_width(plan) : width ? *width : vector_width(plan);
  place_local_memory(plan);
  find_ranges(plan);
  turn_ors_into_sums(plan);
  find_shapes_and_turns(plan);
  find_loose_floats(plan);
  plan.loaded = find_loaded(plan);
  plan.swizzled = find_swizzled(plan);
  plan.predicates = find_predicates(plan.program);
  find_batches(plan);
  return plan;
}

}  // namespace warpwise::jit
