#include "profile/counting_plan.h"

#include <cmath>
#include <map>

#include "profile/attribution.h"
#include "profile/constant_operands.h"
#include "profile/merging.h"
#include "profile/patterns.h"
#include "profile/schedule.h"
#include "profile/spills.h"
#include "support/loaded_code.h"
#include "support/symbols.h"

namespace warpwise::profile {
namespace {

using ptx::Space;
using records::Counter;

constexpr uint32_t kEntryAndExitInstructions = 3;

std::string own_name(const ptx::Variable* variable) {
  if (variable == nullptr) return "";
  const std::string name = support::demangled(variable->name);
  return name.substr(name.rfind(':') + 1);
}

bool is_increment(const ptx::Instruction& instruction) {
  const ptx::Operand& amount = instruction.operands.back();
  return has_modifier(instruction, "add") && amount.is(ptx::Operand::Kind::Integer) && amount.value == 1 &&
         ptx::bits_of(instruction.types.at(0)) == 32;
}

// Shared memory has atomics only for 32-bit integers, and for exchanges.
bool lacks_shared_form(const ptx::Instruction& instruction) {
  if ((instruction.opcode != "atom" && instruction.opcode != "red") || instruction.has("async")) return false;
  const ptx::Type type = instruction.types.at(0);
  return !instruction.has("cas") && !instruction.has("exch") && (ptx::is_float(type) || ptx::bits_of(type) != 32);
}

class RoutinePlanner {
 public:
  RoutinePlanner(const engine::Kernel& kernel, const engine::Routine& routine, CountingPlan& plan,
                 std::map<records::SourceLocation, uint32_t>& lines)
      : routine_(routine),
        plan_(plan),
        line_indices_(lines),
        listing_(routine),
        addresses_(kernel, *routine.module, listing_),
        attribution_(*routine.module, listing_),
        loops_(find_loops(listing_)),
        constant_operands_(find_constant_operands(listing_, loops_)),
        merges_(routine.module->is_contracted() ? merge_shared_accesses(listing_, addresses_)
                                                : std::vector<Merge>(listing_.size())),
        notes_(listing_.size()) {}

  std::vector<CountingPlan::Hook> run(const ptx::KernelResources& assembled) && {
    for (const Loop& loop : loops_) mark(loop);
    const std::vector<Cost> costs = find_costs(assembled);
    schedule_ = schedule(listing_, costs);
    for (size_t i = 0; i < listing_.stretches().size(); ++i) add_stretch(i, costs);

    std::vector<bool> is_hooked(plan_.stretches.size());
    std::vector<CountingPlan::Hook> hooks;
    for (const engine::Op& op : routine_.code.ops) {
      CountingPlan::Hook& hook = hooks.emplace_back();
      const ptx::Instruction* instruction = op.site->instruction;
      if (instruction == nullptr || op.flow == engine::Flow::Await || op.flow == engine::Flow::Exit) continue;
      const size_t index = instruction - routine_.body.instructions.data();
      const Note& note = notes_[index];
      if (!is_hooked[note.stretch]) hook.stretch = note.stretch;
      is_hooked[note.stretch] = true;
      if (listing_.is(*instruction, CostClass::Branch)) hook.branch_line = note.line;
      if (op.flow == engine::Flow::Next && is_counted(op, index)) hook.site = add_site(op, index);
    }
    return hooks;
  }

 private:
  struct Note {
    uint32_t stretch = 0;
    uint32_t line = 0;
    const Loop* wait = nullptr;
    bool is_in_retry = false;
    bool is_in_queue = false;
    bool follows_memory = false;
  };

  // The toolkit's loops, such as CUB's look-back and grid.sync(), are built so that blocks form no long chain.
  void mark(const Loop& loop) {
    for (Note& note : std::span(notes_).subspan(loop.begin, loop.end - loop.begin)) {
      note.follows_memory |= loop.follows_memory;
      if (loop.kind == Loop::Kind::Wait) note.wait = &loop;
      note.is_in_retry |= loop.kind == Loop::Kind::Retry;
      note.is_in_queue |= loop.kind == Loop::Kind::Queue;
    }
    if (loop.kind == Loop::Kind::Plain || loop.is_in_shared_memory) return;
    plan_.has_queue |= loop.kind == Loop::Kind::Queue;
    plan_.waits |= loop.kind != Loop::Kind::Queue;
    plan_.hands_off |= loop.kind != Loop::Kind::Queue && !attribution_.is_in_library(listing_[loop.end - 1]);
  }

  std::vector<Cost> find_costs(const ptx::KernelResources& assembled) const {
    std::vector<Cost> costs;
    costs.reserve(listing_.size());
    for (size_t i = 0; i < listing_.size(); ++i) {
      Cost& cost = costs.emplace_back(constant_operands_[i] ? Cost() : cost_of(listing_, listing_[i]));
      if (merges_[i].is_absorbed) cost.instructions = 0;
      if (i == 0) cost.instructions += kEntryAndExitInstructions;
      cost.per_warp.emplace_back(Counter::WarpInstructions, cost.instructions);
      cost.per_lane.emplace_back(Counter::ThreadInstructions, cost.instructions);
    }
    if (assembled.spill_store_bytes == 0 || costs.empty()) return costs;
    const std::vector<double> shares = place_spills(listing_, loops_, assembled.registers);
    for (const auto& [counter, bytes] : {std::pair(Counter::SpillStores, assembled.spill_store_bytes),
                                         std::pair(Counter::SpillLoads, assembled.spill_load_bytes)}) {
      double due = 0.5;
      for (size_t i = 0; i < costs.size(); ++i) {
        due += shares[i] * bytes / kBankBytes;
        costs[i].per_warp.emplace_back(counter, static_cast<uint32_t>(due));
        due -= std::floor(due);
      }
    }
    return costs;
  }

  uint32_t line_of(const ptx::Instruction& instruction) {
    const ptx::Location frame = attribution_.line_of(instruction);
    const auto [known, is_new] = lines_by_location_.try_emplace({frame.file, frame.line});
    if (is_new) {
      const records::SourceLocation location{std::string(routine_.module->file_name(frame.file)), frame.line};
      const auto [entry, is_first] = line_indices_.try_emplace(location, plan_.lines.size());
      if (is_first) plan_.lines.push_back({location, !support::is_library_source(location.file)});
      known->second = entry->second;
    }
    if (listing_.is(instruction, CostClass::Branch) || space_of(instruction) == Space::Shared)
      plan_.lines[known->second].calls_library |= attribution_.is_in_cub_or_thrust(instruction);
    return known->second;
  }

  void add_stretch(size_t number, std::span<const Cost> costs) {
    const Stretch& stretch = listing_.stretches()[number];
    CountingPlan::StretchCost added{.cycles = schedule_.cycles[number], .shares_waits = schedule_.shares_waits[number]};
    std::map<std::tuple<uint32_t, Counter, bool>, uint32_t> amounts;
    for (size_t i = stretch.begin; i < stretch.end; ++i) {
      Note& note = notes_[i];
      note.stretch = plan_.stretches.size();
      note.line = line_of(listing_[i]);
      for (const auto& [counter, amount] : costs[i].per_warp) amounts[{note.line, counter, false}] += amount;
      for (const auto& [counter, amount] : costs[i].per_lane) amounts[{note.line, counter, true}] += amount;
      added.instructions += costs[i].instructions;
      added.has_effect |= listing_.has_effect(listing_[i]) && !listing_.is(listing_[i], CostClass::Barrier);
    }
    if (const Loop* wait = notes_[stretch.begin].wait) added.wait_start = notes_[wait->begin].stretch;
    for (const auto& [key, amount] : amounts) {
      if (amount != 0) added.terms.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), amount});
    }
    plan_.stretches.push_back(std::move(added));
  }

  bool is_copy(size_t index) const { return listing_.is(listing_[index], CostClass::AsyncCopy); }

  // Whether it adds to a counter and then waits, as all blocks do at once.
  bool arrives_at_barrier(size_t index) const {
    if (!plan_.hands_off || (!listing_[index].has("add") && !listing_[index].has("inc"))) return false;
    while (index < notes_.size() && !listing_.is(listing_[index], CostClass::Barrier) && notes_[index].wait == nullptr)
      ++index;
    return index < notes_.size() && notes_[index].wait != nullptr;
  }

  // Parameters lie in memory here, but in registers or the constant bank on a GPU.
  bool is_counted(const engine::Op& op, size_t index) const {
    const ptx::Instruction& instruction = listing_[index];
    if (address_of(instruction) == nullptr || space_of(instruction) == Space::Param || constant_operands_[index])
      return false;
    return !merges_[index].is_absorbed && !listing_.is(instruction, CostClass::Mbarrier) &&
           (op.site->access || is_copy(index) || listing_.is(instruction, CostClass::Texture));
  }

  uint32_t add_site(const engine::Op& op, size_t index) {
    const ptx::Instruction& instruction = listing_[index];
    const bool is_integer = std::ranges::none_of(instruction.types, ptx::is_float);
    const bool is_awaited = listing_.is_awaited(instruction);
    const bool is_strong = op.site->ordering.is_strong() || instruction.opcode == "atom";
    const bool is_load = listing_.is(instruction, CostClass::Load) && instruction.opcode != "atom";
    const Note& note = notes_[index];
    const bool waits = note.wait != nullptr;
    const bool starts_wait = schedule_.starts_wait[index];
    schedule_.starts_wait[index] = false;
    plan_.sites.push_back(
        {.line = note.line,
         .merged_size = merges_[index].size,
         .is_constant = space_of(instruction) == Space::Const,
         .is_async_copy = is_copy(index) && !has_modifier(instruction, "bulk"),
         .is_matrix_load = listing_.is(instruction, CostClass::MatrixLoad),
         .is_awaited = is_awaited,
         .starts_wait = starts_wait,
         .is_float = !is_integer,
         .is_aggregated = is_integer && !has_modifier(instruction, "cas") && !has_modifier(instruction, "exch"),
         .is_increment = !is_awaited && is_increment(instruction),
         .is_uncached = instruction.has("cg") || listing_.polls(index),
         .is_retried = lacks_shared_form(instruction) || (note.is_in_retry && instruction.has("cas")),
         .is_emulated = lacks_shared_form(instruction),
         .may_end_loop = is_load && note.follows_memory,
         .takes_work = note.is_in_queue && takes_ticket(listing_, index),
         .reads_flag = listing_.polls(index) && (is_load || waits || instruction.has("cas")),
         .sets_flag = is_strong && !is_load && !waits && !takes_ticket(listing_, index) && !arrives_at_barrier(index),
         .variable = own_name(addresses_.array_of(*address_of(instruction)))});
    return plan_.sites.size() - 1;
  }

  const engine::Routine& routine_;
  CountingPlan& plan_;
  std::map<records::SourceLocation, uint32_t>& line_indices_;
  const Listing listing_;
  const Addresses addresses_;
  Attribution attribution_;
  const std::vector<Loop> loops_;
  const std::vector<bool> constant_operands_;
  const std::vector<Merge> merges_;
  Schedule schedule_;
  std::vector<Note> notes_;                                              // By instruction.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> lines_by_location_;  // By file and line.
};

}  // namespace

CountingPlan::CountingPlan(const engine::Kernel& kernel, const ptx::ResourceTable& assembled) {
  const auto resources_of = [&](const engine::Routine& routine) {
    const auto found = assembled.find(routine.function->name);
    return found != assembled.end() ? found->second : ptx::KernelResources();
  };
  std::map<records::SourceLocation, uint32_t> line_indices;
  for (const engine::Routine& routine : kernel.routines) {
    ptx::KernelResources resources = resources_of(routine);
    resources.registers = resources_of(kernel.entry()).registers;
    hooks[&routine] = RoutinePlanner(kernel, routine, *this, line_indices).run(resources);
  }
}

}  // namespace warpwise::profile
