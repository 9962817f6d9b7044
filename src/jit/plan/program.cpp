#include "jit/plan/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/run/grid.h"
#include "jit/plan/inlining.h"

namespace warpwise::jit {
namespace {

using engine::Access;
using engine::Bank;
using engine::FlowGraph;
using engine::Op;
using engine::Slot;
using engine::Step;

constexpr size_t kMaxBlocks = 4'000;

// Such a literal is likely the address of a variable. It differs from run to run, so code that held it would never be
// found in the cache.
bool may_be_address(uint64_t literal) { return literal >= uint64_t{1} << 40 && literal < engine::kSharedWindow; }

bool shows_order(const Op& op) {
  if (op.flow == Flow::Call) return op.detail<engine::Call>().system != nullptr;
  return op.site->access && op.site->access->kind == Access::Kind::Atomic &&
         std::ranges::any_of(op.site->instruction->types, ptx::is_float);
}

class Builder {
 public:
  Builder(const engine::Launch& launch, Origins& origins)
      : kernel_(*launch.kernel),
        origins_(origins),
        inlining_(kernel_),
        launch_bank_(engine::compute_launch_bank(launch)) {
    program_.shape = launch.block;
    program_.shared_bytes = engine::shared_memory_bytes(launch);
    program_.is_in_clusters = kernel_.is_in_clusters;
  }

  Program run() && {
    origins_ = {.calls = {{}}};
    const Activation own{.routine = &kernel_.entry()};
    for (const engine::Code* code : {&kernel_.per_launch, &kernel_.per_block, &kernel_.per_thread}) {
      const std::vector<Step>& steps = code->graph->blocks[0].steps;
      for (size_t i = 0; i < steps.size(); ++i) add_invariant(node_for(*code->graph, steps[i], code->ops[i], own));
    }
    add_routine(own);
    for (const ProgramBlock& block : program_.blocks) program_.node_count += block.nodes.size();
    return std::move(program_);
  }

 private:
  // The kernel, or one inlined call.
  struct Activation {
    const engine::Routine* routine = nullptr;
    uint32_t call = 0;  // In Origins::calls.
    uint32_t local_base = 0;
    const Activation* caller = nullptr;
  };

  Id add_variable(const Variable& variable) {
    program_.variables.push_back(variable);
    return program_.variables.size() - 1;
  }

  uint32_t add_origin(const Op* op, const Activation& owner) {
    origins_.ops.push_back({op, owner.call});
    return origins_.ops.size() - 1;
  }

  uint32_t last_block() const { return program_.blocks.size() - 1; }
  void append(Node node) { program_.blocks.back().nodes.push_back(std::move(node)); }

  void start_block(const Op* op, const Activation& owner) {
    if (program_.blocks.size() == kMaxBlocks)
      throw NotCompilable(fmt::format("it has more than {} basic blocks", kMaxBlocks));
    program_.blocks.push_back({.start = add_origin(op, owner)});
  }

  void fall_into_block(const Op* op, const Activation& owner) {
    program_.blocks.back().successors.push_back(last_block() + 1);
    start_block(op, owner);
  }

  // A callee's blocks follow the call, so they count as earlier than the rest of the caller, as in the interpreter.
  // Returns the blocks that return.
  std::vector<uint32_t> add_routine(const Activation& owner) {
    const engine::Code& code = owner.routine->code;
    const std::vector<engine::BasicBlock>& originals = code.graph->blocks;
    program_.local_bytes = std::max(program_.local_bytes, owner.local_base + owner.routine->frame_bytes);
    std::vector<uint32_t> firsts, lasts, returns;
    for (size_t index = 0; index < originals.size(); ++index) {
      const Op* op = code.ops.data() + code.block_starts[index];
      start_block(op, owner);
      firsts.push_back(last_block());
      for (const Step& step : originals[index].steps) add(step, *op++, owner);
      lasts.push_back(last_block());
      if (originals[index].flow() == Flow::Return) returns.push_back(last_block());
    }
    for (size_t index = 0; index < originals.size(); ++index) {
      for (const uint32_t next : originals[index].successors)
        program_.blocks[lasts[index]].successors.push_back(firsts[next]);
    }
    return returns;
  }

  void add(const Step& step, const Op& op, const Activation& owner) {
    if (op.flow == Flow::Call && inlining_.takes(op.detail<engine::Call>())) return add_call(op, owner);
    if (op.flow == Flow::Return) {
      const engine::Call& call = origins_.calls[owner.call].back()->detail<engine::Call>();
      return copy_slots(call.results, *owner.caller, owner.routine->results, owner);
    }
    Node node = node_for(*owner.routine->code.graph, step, op, owner);
    if (op.flow == Flow::Await) return add_waiting_loop(std::move(node), op, owner);
    if (node.operation() == Operation::ResizeStack) throw NotCompilable("it uses alloca");
    if (node.operation() == Operation::FrameAddress)
      node = {{Operation::Copy},
              node.results,
              {add_variable({.constant = static_cast<uint32_t>(owner.local_base + op.immediate)})}};
    if (node.access) node.address = address_of(node);
    append(std::move(node));
  }

  void add_call(const Op& op, const Activation& caller) {
    const engine::Call& call = op.detail<engine::Call>();
    const uint64_t top = caller.local_base + caller.routine->frame_bytes;
    const Activation callee{call.routine, static_cast<uint32_t>(origins_.calls.size()),
                            static_cast<uint32_t>(engine::round_up(top, call.routine->frame_alignment)), &caller};
    origins_.calls.push_back(origins_.calls[caller.call]);
    origins_.calls.back().push_back(&op);
    copy_slots(call.routine->parameters, callee, call.arguments, caller);
    program_.blocks.back().successors.push_back(last_block() + 1);
    for (const uint32_t block : add_routine(callee)) program_.blocks[block].successors.push_back(last_block() + 1);
    start_block(&op + 1, caller);
  }

  // Arguments and results travel through local memory, where the interpreter expects them.
  void copy_slots(std::span<const Slot> to, const Activation& receiver, std::span<const Slot> from,
                  const Activation& sender) {
    for (size_t i = 0; i < std::min(to.size(), from.size()); ++i) {
      const uint32_t target = receiver.local_base + to[i].offset;
      const uint32_t source = sender.local_base + from[i].offset;
      const uint32_t size = std::min(to[i].size, from[i].size);
      const auto unit = static_cast<uint8_t>(1 << std::countr_zero(target | source | size | 8));
      for (uint32_t offset = 0; offset < size; offset += unit) {
        const Id value = add_variable({.wide = unit == 8});
        append(local_access(Access::Kind::Load, source + offset, unit, value));
        append(local_access(Access::Kind::Store, target + offset, unit, value));
      }
    }
  }

  Node local_access(Access::Kind kind, uint32_t place, uint8_t size, Id value) {
    const bool loads = kind == Access::Kind::Load;
    const Id address = add_variable({.constant = place});
    Node node{.meaning = {loads ? Operation::Load : Operation::Store, {}, {.bits = static_cast<uint8_t>(8 * size)}},
              .sources = {address},
              .access = Access{kind, ptx::Space::Local, size},
              .address = address,
              .is_function = false};
    (loads ? node.results : node.sources).push_back(value);
    return node;
  }

  void add_waiting_loop(Node test, const Op& op, const Activation& owner) {
    fall_into_block(&op, owner);
    const Id is_released = test.results[0];
    test.flow = Flow::Next;
    test.polls = true;
    append(std::move(test));
    append({.sources = {is_released}, .flow = Flow::Branch, .is_function = false});
    program_.blocks.back().successors = {last_block() + 1, last_block()};
    start_block(&op + 1, owner);
  }

  // Hoisted values are identified by their registers, which the graphs share.
  Id variable_for(const FlowGraph& graph, engine::Value value, uint32_t call) {
    const engine::Operand home = *graph[value].home;
    const bool hoisted = home.bank != Bank::Frame && home.bank != Bank::Result;
    const auto key =
        hoisted ? std::tuple(home.bank, 0U, home.offset) : std::tuple(Bank::Frame, call, static_cast<uint32_t>(value));
    const auto [known, is_new] = ids_.try_emplace(key);
    if (is_new) known->second = add_variable({.wide = home.wide, .home = home, .call = hoisted ? 0 : call});
    return known->second;
  }

  Node node_for(const FlowGraph& graph, const Step& step, const Op& op, const Activation& owner) {
    Node node{.meaning = op.site->meaning,
              .origin = add_origin(&op, owner),
              .flow = op.flow,
              .access = op.site->access,
              .immediate = op.site->access || op.flow == Flow::Barrier ? op.immediate : 0,
              .is_function = step.pure && step.variation != engine::Variation::Always,
              .varies_by_thread = step.variation == engine::Variation::PerThread,
              .polls = step.polls || op.site->meaning.operation == Operation::Clock,
              .shows_order = shows_order(op)};
    for (const engine::Value value : step.results) node.results.push_back(variable_for(graph, value, owner.call));
    for (const engine::Value value : step.sources) node.sources.push_back(variable_for(graph, value, owner.call));
    return node;
  }

  bool is_constant(const Node& node) const {
    if (node.operation() == Operation::Literal) return !may_be_address(origins_.ops[*node.origin].op->immediate);
    const auto is_known = [&](Id source) { return program_.variables[source].constant.has_value(); };
    return node.sources.empty() ? node.operation() == Operation::LayoutValue
                                : std::ranges::all_of(node.sources, is_known);
  }

  void add_invariant(Node node) {
    Variable& variable = program_.variables[node.results[0]];
    if (variable.home->bank == Bank::Launch && is_constant(node)) {
      std::memcpy(&variable.constant.emplace(0), launch_bank_.data() + variable.home->offset, variable.bits() / 8);
    } else {
      variable.invariant = program_.invariants.size();
      program_.invariants.push_back(std::move(node));
    }
  }

  // Spells out the address that an indexed access would compute for itself.
  Id address_of(const Node& node) {
    using Mode = engine::Access::Mode;
    if (node.access->mode == Mode::Address) return node.sources[0];
    const auto kind = node.access->mode == Mode::SignedIndex ? Number::Kind::Signed : Number::Kind::Unsigned;
    const Id size = add_variable({.constant = node.access->size});
    const Id offset = add_variable({.wide = true});
    const Id address = add_variable({.wide = true});
    append({{Operation::MultiplyWide, {kind, 64}, {kind, 32}}, {offset}, {node.sources[0], size}});
    append({{Operation::Add, {.bits = 64}, {.bits = 64}}, {address}, {offset, node.sources.back()}});
    return address;
  }

  const engine::Kernel& kernel_;
  Origins& origins_;
  Inlining inlining_;
  engine::Buffer launch_bank_;
  Program program_;
  std::map<std::tuple<Bank, uint32_t, uint32_t>, Id> ids_;
};

}  // namespace

std::optional<int64_t> Program::constant(const Node& node, size_t source) const {
  const Variable& variable = variables[node.sources[source]];
  if (!variable.constant) return std::nullopt;
  return variable.wide ? static_cast<int64_t>(*variable.constant) : static_cast<int32_t>(*variable.constant);
}

Program make_program(const engine::Launch& launch, Origins& origins) { return Builder(launch, origins).run(); }

}  // namespace warpwise::jit
