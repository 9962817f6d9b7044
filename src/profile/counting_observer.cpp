#include "profile/counting_observer.h"

#include "profile/schedule.h"

namespace warpwise::profile {
namespace {

using engine::Block;
using engine::Op;
using engine::Warp;
using records::Counter;

Measurement blank(const CountingPlan& plan) {
  return {.lines = std::vector<records::LineProfile>(plan.lines.size()),
          .sites = std::vector<SiteTraffic>(plan.sites.size()),
          .fetched = std::vector<uint32_t>(plan.stretches.size())};
}

}  // namespace

CountingObserver::CountingObserver(const CountingPlan& plan)
    : plan_(plan), runs_(plan.stretches.size()), memos_(plan.sites.size()), measured_(blank(plan)) {}

void CountingObserver::attach(LaunchState& launch, size_t group) {
  launch_ = &launch;
  group_ = group;
  Footprints& touched = group == BlockSample::kRest ? launch.by_rest : launch.by_sample;
  read_ = Footprint::Writer(&touched.read);
  written_ = Footprint::Writer(&touched.written);
  block_ = nullptr;
}

Measurement CountingObserver::drain() {
  for (size_t i = 0; i < runs_.size(); ++i) {
    const Runs runs = std::exchange(runs_[i], {});
    if (runs.warps == 0) continue;
    measured_.fetched[i] = plan_.stretches[i].instructions;
    for (const CountingPlan::Term& term : plan_.stretches[i].terms)
      measured_.lines[term.line].counters[term.counter] += term.amount * (term.per_lane ? runs.lanes : runs.warps);
  }
  return std::exchange(measured_, blank(plan_));
}

LaunchState::BlockState& CountingObserver::state_of(const Block& block) {
  if (std::exchange(block_, &block) != &block) block_state_ = &launch_->of(block);
  return *block_state_;
}

// A block that ran on unobserved has left its state behind.
void CountingObserver::on_block_start(const Block& block) {
  LaunchState::BlockState& state = state_of(block);
  if (state.instructions != 0) state.clock.finish(block.launch->warps_per_block());
  state.cache.clear();
  state.rereads.clear();
  state.instructions = state.tickets = 0;
  state.has_effect = false;
  state.is_first = block.index == engine::Dim3{0, 0, 0};
}

void CountingObserver::on_block_end(const Block& block) {
  LaunchState::BlockState& state = state_of(block);
  const BlockTotals own{1, std::exchange(state.instructions, 0), state.clock.finish(block.launch->warps_per_block())};
  measured_.blocks.add(own, 1);
  if (!state.has_effect) measured_.idle_blocks.add(own, 1);
  // The last ticket finds the queue empty.
  const uint64_t pieces = std::max<uint64_t>(state.tickets, 2) - 1;
  measured_.has_queue |= pieces > 1;
  measured_.longest_delay = std::max(measured_.longest_delay, own.delay.times(1.0 / pieces));
  measured_.most_instructions = std::max(measured_.most_instructions, own.instructions / pieces);
  measured_.squared_instructions += 1.0 * own.instructions * own.instructions;
  if (group_ == BlockSample::kInner) launch_->sample.add_inner(block.index, own.instructions);
}

void CountingObserver::on_turn(const Warp& warp) {
  warp_index_ = warp.index;
  clock_ = &state_of(*warp.block).clock.warp(warp.index);
}

void CountingObserver::on_barrier_release(const Block& block, uint32_t /*number*/) {
  state_of(block).clock.synchronise(block.launch->warps_per_block());
}

inline const CountingPlan::Hook& CountingObserver::count_run(const Warp& warp, const Op& op) {
  const auto offset = [&] { return reinterpret_cast<uintptr_t>(&op) - reinterpret_cast<uintptr_t>(ops_.data()); };
  if (offset() >= ops_.size_bytes()) [[unlikely]] {
    ops_ = warp.frame->routine->code.ops;
    hooks_ = plan_.hooks.at(warp.frame->routine).data();
  }
  const CountingPlan::Hook& hook = hooks_[offset() / sizeof(Op)];
  if (hook.stretch == CountingPlan::kNone) return hook;
  const CountingPlan::StretchCost& cost = plan_.stretches[hook.stretch];
  // How often a waiting loop goes round depends on the order of the blocks here, so only its first round counts.
  const uint32_t before = std::exchange(clock_->position, hook.stretch + 1);
  clock_->is_spinning = cost.wait_start != CountingPlan::kNone && before != 0 &&
                        plan_.stretches[before - 1].wait_start == cost.wait_start &&
                        (clock_->is_spinning || hook.stretch < before);
  if (clock_->is_spinning) return hook;
  clock_->unrolled_round =
      cost.shares_waits && before == clock_->position ? (clock_->unrolled_round + 1) % Schedule::kUnrolling : 0;
  pending_.clear();
  ++runs_[hook.stretch].warps;
  runs_[hook.stretch].lanes += warp.active == engine::kAllLanes ? engine::kWarpSize : std::popcount(warp.active);
  clock_->elapsed.cycles += cost.cycles;
  block_state_->instructions += cost.instructions;
  block_state_->has_effect |= cost.has_effect;
  return hook;
}

// Operations with any other flow were already counted by their own hooks.
void CountingObserver::perform(Warp& warp, const Op& op, engine::Handler handler) {
  const uint32_t site = op.flow == engine::Flow::Next ? count_run(warp, op).site : CountingPlan::kNone;
  site == CountingPlan::kNone ? handler(op, warp) : perform_access(warp, op, handler, site);
}

void CountingObserver::on_branch(const Warp& warp, const Op& op, engine::LaneMask taken) {
  const uint32_t line = count_run(warp, op).branch_line;
  if (taken != 0 && taken != warp.active && line != CountingPlan::kNone && !clock_->is_spinning)
    ++measured_.lines[line].counters[Counter::DivergentBranches];
}

}  // namespace warpwise::profile
