// Runs a cluster through compiled code, round by round.
#include "jit/compiled_kernel.h"

#include <utility>

#include "jit/slices.h"

namespace warpwise::jit {
namespace {

using engine::Bank;
using engine::BarrierKind;
using engine::Interpreter;
using Turn = Interpreter::Turn;

// A block yields to other work after this many barriers, and sooner if it may be waiting for another block.
constexpr int kRoundsPerTurn = 4096;
constexpr int kRoundsPerWaitingTurn = 64;
// After this many turns in one loop, a warp's running lanes may be waiting for its parked ones.
constexpr int kMaxStuckTurns = 16;

class Runner final : public engine::ClusterRunner {
 public:
  Runner(const CompiledKernel& kernel, engine::Cluster& cluster)
      : kernel_(kernel),
        warps_(cluster.warps()),
        slices_(kernel, cluster),
        states_(warps_.size()),
        rounds_per_turn_(warps_[0].warp().launch().kernel->may_wait ? kRoundsPerWaitingTurn : kRoundsPerTurn) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() override { kernel_.count_warps(started_, handovers_); }

  void start() override {
    started_ += warps_.size();
    if (std::exchange(has_handed_over_, false) || runs_by_warps()) {
      std::ranges::fill(states_, WarpState());
      slices_.prepare();
    }
    slices_.restart();
  }

  Outcome run() override {
    if (runs_by_warps()) return Outcome::ByWarps;
    const uint32_t outcome = slices_.run_all(rounds_per_turn_);
    if ((outcome & kNeedsInterpreter) == 0) return outcome == 0 ? Outcome::Done : Outcome::Busy;
    for (size_t index = 0; index < warps_.size(); ++index) hand_over(index);
    return Outcome::ByWarps;
  }

  Turn run_warp(Interpreter& interpreter) override {
    const size_t index = &interpreter - warps_.data();
    WarpState& state = states_[index];
    if (state.is_interpreted) return interpreter.run(nullptr);
    if (++state.rounds % rounds_per_turn_ == 0) return Turn::Busy;
    const uint32_t outcome = slices_.run_one(index);
    const Slice& slice = slices_[index];
    const engine::Warp& warp = interpreter.warp();
    const engine::LaneMask live = warp.block->live_lanes[warp.index] = slices_.live_lanes(slice);
    if (live == 0) {
      warp.block->retire(static_cast<int>(warp.index));
      return Turn::Blocked;
    }
    const Stop& stop = slices_.stop_of(slice);
    state.stuck_turns = (outcome & kIsStuck) != 0 ? state.stuck_turns + 1 : 0;
    if (stop.kind == Stop::Kind::HandOver || (state.stuck_turns >= kMaxStuckTurns && live != slice.lanes)) {
      hand_over(index);
      return interpreter.run(nullptr);
    }
    if (stop.kind != Stop::Kind::Barrier)
      return stop.kind == Stop::Kind::Waiting && state.stuck_turns != 0 ? Turn::Spinning : Turn::Busy;
    const bool waits = static_cast<BarrierKind>(kernel_.op_of(stop.groups[0].origin).immediate) != BarrierKind::Arrive;
    const Context& context = slices_.context();
    warp.block->arrive(static_cast<int>(warp.index), context.barrier_number, context.barrier_threads, waits,
                       slices_.votes_of(slice));
    return Turn::Blocked;
  }

  void show_place(Interpreter& interpreter) override {
    const size_t index = &interpreter - warps_.data();
    if (states_[index].is_interpreted) return;
    const uint32_t origin = slices_.stop_of(slices_[index]).groups[0].origin;
    interpreter.stand_at(kernel_.op_of(origin), kernel_.calls_to(origin), slices_[index].lanes);
  }

 private:
  struct WarpState {
    bool is_interpreted = false;
    int stuck_turns = 0;
    uint32_t rounds = 0;
  };

  bool runs_by_warps() const { return kernel_.layout().sizes.runs_by_warps; }

  void hand_over(size_t index) {
    ++handovers_;
    has_handed_over_ = states_[index].is_interpreted = true;
    slices_.hand_over(index);
  }

  const CompiledKernel& kernel_;
  std::span<Interpreter> warps_;
  Slices slices_;
  std::vector<WarpState> states_;
  int rounds_per_turn_;
  bool has_handed_over_ = false;
  uint64_t started_ = 0;
  uint64_t handovers_ = 0;
};

}  // namespace

CompiledKernel::CompiledKernel(NativeCode code, Layout layout, const Origins& origins)
    : code_(std::move(code)), layout_(std::move(layout)), origins_(origins) {
  staged_ops_.reserve(layout_.detours.size());
  for (const InterpreterCall& detour : layout_.detours) {
    const engine::Op& op = op_of(detour.origin);
    StagedOp& staged = staged_ops_.emplace_back(StagedOp{op, {op.operands, op.operands + op.operand_count}});
    for (uint32_t offset = 0; engine::Operand& operand : staged.operands) {
      if (operand.bank == Bank::Frame || operand.bank == Bank::Result) operand = {offset, Bank::Staging, operand.wide};
      offset += Context::kStagingBytes;
    }
    staged.op.set_operands(staged.operands.data());
  }
}

std::unique_ptr<engine::ClusterRunner> CompiledKernel::make_runner(engine::Cluster& cluster) const {
  return std::make_unique<Runner>(*this, cluster);
}

void CompiledKernel::count_warps(uint64_t started, uint64_t handed_over) const {
  warps_ += started;
  handovers_ += handed_over;
}

}  // namespace warpwise::jit
