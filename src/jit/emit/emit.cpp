// The skeleton of a kernel's code: the loop over slices, the basic blocks in order, and the stops.
//
// A barrier is a stop, and so is a loop that may be waiting for another thread, after a few iterations. Anything that
// would need some lanes of a slice to wait for its others is a stop that hands over to the interpreter: a barrier or a
// collective that lacks some of its lanes. So is any other loop that goes on for longer than is plausible.
#include "jit/emit/emit.h"

#include <algorithm>
#include "jit/emit/operations.h"

namespace warpwise::jit {
namespace {

// A slice's budget for one round, and what an iteration costs for each kind of loop. A loop that polls without
// branching on the value usually works, not waits.
constexpr int32_t kFuel = 1 << 30;
constexpr std::array kFuelCosts{1, kFuel >> 18, kFuel >> 8, kFuel + 1};

struct Edge {
  uint32_t target;
  Mask lanes;
};

class Emitter {
 public:
  explicit Emitter(const Plan& plan) : plan_(plan), blocks_(plan.program.blocks), machine_(plan), ir_(machine_.ir()) {
    for (const Turn& turn : plan.turns) {
      labels_.push_back(ir_.label());
      parked_.push_back(turn.is_awaited ? ir_.cell(kWord) : Cell());
    }
  }

  Emitted run() && {
    const Label each_slice = ir_.label();
    const Label dispatch = ir_.label();
    const Cell slice = ir_.cell(kPointer);
    const Term first = machine_.from_context(kPointer, offsetof(Context, slices));
    ir_.set(slice, first);
    ir_.set(outcome_, constant(kWord, 0));
    ir_.jump(each_slice);

    ir_.place(each_slice);
    begin_slice(ir_.get(slice));
    ir_.jump(dispatch);
    entries_ = {{Slice::kNotStarted, ir_.label()}, {Slice::kFinished, next_slice_}};
    ir_.place(entries_[0].second);
    transfer({}, {{0, saved_mask()}});
    for (block_ = 0; block_ < blocks_.size(); ++block_) {
      if (!blocks_[block_].only_exits()) emit_block();
    }
    ir_.place(dispatch);
    Layout::Sizes& sizes = machine_.layout().sizes;
    sizes.resumes = entries_.size() > 2;
    sizes.resumes ? ir_.choose(ir_.load(kWord, machine_.in_slice(offsetof(Slice, place))), entries_)
                  : ir_.jump(entries_[0].second);
    ir_.place(finished_);
    set_place(Slice::kFinished);

    sizes.slice_bytes = engine::round_up(sizes.slice_bytes, alignof(Slice));
    const auto count =
        plan_.runs_by_warps ? 1 : static_cast<int64_t>((plan_.program.shape.count() + plan_.width - 1) / plan_.width);
    ir_.place(next_slice_);
    ir_.set(slice, ir_.offset(ir_.get(slice), sizes.slice_bytes));
    ir_.require(ir_.binary("icmp eq", ir_.get(slice), ir_.offset(first, count * sizes.slice_bytes)), each_slice,
                Odds::Even);
    ir_.return_value(ir_.get(outcome_));
    return {std::move(ir_).finish(), std::move(machine_.layout())};
  }

 private:
  Mask combined(std::string_view instruction, const Mask& a, const Mask& b) {
    return {ir_.binary(instruction, a.bits, b.bits), ir_.binary(instruction, a.lanes, b.lanes)};
  }
  Mask saved_mask() { return machine_.mask_of_bits(ir_.load(kWord, machine_.in_slice(offsetof(Slice, lanes)))); }
  Term is_any(const Term& bits) { return ir_.binary("icmp ne", bits, 0); }

  void begin_slice(const Term& slice) {
    machine_.enter_slice(slice);
    ir_.set(fuel_, constant(kWord, kFuel));
    ir_.set(stuck_, constant(kWord, 0));
    for (const Cell& cell : parked_) {
      if (cell.place) ir_.set(cell, constant(kWord, 0));
    }
  }

  void emit_block() {
    const Turn& turn = plan_.turns[block_];
    ir_.place(labels_[block_]);
    Mask mask{ir_.get(running_bits_), ir_.get(running_lanes_)};
    if (turn.is_awaited) {
      mask = machine_.mask_of_bits(ir_.binary("or", mask.bits, ir_.get(parked_[block_])));
      ir_.set(parked_[block_], constant(kWord, 0));
    }
    if (turn.is_full()) mask = machine_.full_mask();
    if (turn.may_be_idle && !turn.is_full()) unless(is_any(mask.bits), Odds::Even, [&] { transfer(turn.parked, {}); });
    machine_.enter_block(block_, mask);
    const auto waits_here = [&](const Loop& loop) {
      return loop.may_wait() && !loop.has_waiting_loop && loop.contains(block_);
    };
    if (plan_.runs_by_warps && std::ranges::none_of(plan_.loops, waits_here)) ir_.set(stuck_, constant(kWord, 0));

    const ProgramBlock& block = blocks_[block_];
    emit_nodes(machine_, [&](const Node& collective) { require_members(collective); });
    if (block.flow() == Flow::Barrier) return emit_barrier(block.nodes.back());
    if (block.flow() == Flow::Branch) return emit_branch(block.nodes.back());
    if (block.flow() == Flow::Switch) return emit_switch(block.nodes.back());
    block.successors.empty() ? transfer(turn.parked, {}) : transfer(turn.parked, {{block.successors[0], mask}});
  }

  // The code that `alternative` emits must not fall through.
  template <class Alternative>
  void unless(const Term& condition, Odds odds, Alternative alternative) {
    const Label yes = ir_.label();
    const Label no = ir_.label();
    ir_.branch(condition, yes, no, odds);
    ir_.place(no);
    alternative();
    ir_.place(yes);
  }

  void emit_branch(const Node& node) {
    const BlockSet& parked = plan_.turns[block_].parked;
    const std::vector<uint32_t>& targets = blocks_[block_].successors;
    const Item predicate = machine_.read(node.sources[0]);
    const Mask& mask = machine_.mask();
    if (!plan_.turns[block_].diverges) {
      unless(machine_.is_true(predicate.base), Odds::Even, [&] { transfer(parked, {{targets[1], mask}}); });
      return transfer(parked, {{targets[0], mask}});
    }
    const Mask taken = machine_.running_where(predicate);
    transfer(parked, {{targets[0], taken}, {targets[1], combined("xor", mask, taken)}});
  }

  void emit_switch(const Node& node) {
    const std::vector<uint32_t>& targets = blocks_[block_].successors;
    const Term index = machine_.vector_of(machine_.exact(machine_.read(node.sources[0])));
    unless(machine_.holds_in_running(ir_.binary("icmp ult", index, std::ssize(targets))), Odds::Likely,
           [&] { hand_over_before(node); });
    if (!plan_.turns[block_].diverges) {
      std::vector<std::pair<uint32_t, Label>> cases;
      while (cases.size() < targets.size()) cases.emplace_back(cases.size(), ir_.label());
      ir_.choose(ir_.element(index, constant(kWord, 0)), cases);
      for (const auto& [number, label] : cases) {
        ir_.place(label);
        transfer(plan_.turns[block_].parked, {{targets[number], machine_.mask()}});
      }
      return;
    }
    std::vector<Edge> edges;
    edges.reserve(targets.size());
    for (const uint32_t target : targets)
      edges.push_back({target, machine_.running_where(ir_.binary("icmp eq", index, std::ssize(edges)))});
    transfer(plan_.turns[block_].parked, edges);
  }

  // Sends lanes along the edges, and continues at the first block that may then have lanes.
  void transfer(BlockSet waiting, std::vector<Edge> edges) {
    const bool is_certain = edges.size() == 1;
    std::erase_if(edges, [&](const Edge& edge) { return blocks_[edge.target].only_exits(); });
    for (const Edge& edge : edges) waiting.insert(edge.target);
    if (waiting.empty()) return ir_.jump(finished_);
    const uint32_t next = waiting.extract(waiting.begin()).value();
    Mask running = machine_.empty_mask();
    for (const Edge& edge : edges) {
      if (edge.target == next) {
        running = combined("or", running, edge.lanes);
      } else {
        ir_.set(parked_[edge.target], ir_.binary("or", ir_.get(parked_[edge.target]), edge.lanes.bits));
      }
    }
    if (next <= block_ && next != 0) {
      if (!is_certain) unless(is_any(running.bits), Odds::Likely, [&] { transfer(waiting, {}); });
      if (blocks_[block_].flow() != Flow::Barrier) spend_fuel(next, running, waiting);
    }
    ir_.set(running_bits_, running.bits);
    ir_.set(running_lanes_, running.lanes);
    ir_.jump(labels_[next]);
  }

  void spend_fuel(uint32_t header, const Mask& running, const BlockSet& parked) {
    const Loop& loop = *std::ranges::find(plan_.loops, block_, &Loop::latch);
    if (loop.ends_by_itself) return;
    ir_.set(fuel_, ir_.binary("sub", ir_.get(fuel_), kFuelCosts[static_cast<size_t>(loop.kind)]));
    unless(ir_.binary("icmp sge", ir_.get(fuel_), 0), Odds::Likely, [&] {
      const Stop::Kind kind = !loop.may_wait()                     ? Stop::Kind::HandOver
                              : loop.kind == Loop::Kind::OnlyWaits ? Stop::Kind::Waiting
                                                                   : Stop::Kind::LongLoop;
      ir_.set(outcome_, ir_.binary("or", ir_.get(outcome_), ir_.get(stuck_)));
      const uint32_t place = stop(kind, blocks_[header].start, running, plan_.turns[header].live, parked);
      if (loop.may_wait()) resume_loop(place, header, parked);
    });
  }

  void resume_loop(uint32_t place, uint32_t header, const BlockSet& parked) {
    IdSet live = plan_.turns[header].live;
    ir_.place(entries_.emplace_back(place, ir_.label()).second);
    for (size_t index = 0; const uint32_t other : parked) {
      ir_.set(parked_[other], ir_.load(kWord, machine_.in_slice(saved_masks_[index++])));
      live.insert(plan_.turns[other].live);
    }
    for (const Id variable : live.members()) machine_.restore(variable);
    const Mask running = saved_mask();
    ir_.set(running_bits_, running.bits);
    ir_.set(running_lanes_, running.lanes);
    ir_.set(stuck_, constant(kWord, kIsStuck));
    ir_.jump(labels_[header]);
  }

  Term parked_bits() {
    Term bits = constant(kWord, 0);
    for (const uint32_t other : plan_.turns[block_].parked) bits = ir_.binary("or", bits, ir_.get(parked_[other]));
    return bits;
  }

  void require_members(const Node& collective) {
    if (plan_.turns[block_].parked.empty()) return;
    const Item members = machine_.exact(machine_.read(collective.sources.back()));
    const bool is_uniform = members.shape.is_uniform();
    const Term absent = is_uniform
                            ? ir_.binary("and", members.base, parked_bits())
                            : ir_.binary("and", machine_.vector_of(members), ir_.splat(parked_bits(), plan_.width));
    const Term are_here = ir_.binary("icmp eq", absent, 0);
    unless(is_uniform ? are_here : machine_.holds_in_running(are_here), Odds::Likely,
           [&] { hand_over_before(collective); });
  }

  void emit_barrier(const Node& node) {
    if (!plan_.turns[block_].parked.empty())
      unless(ir_.binary("icmp eq", parked_bits(), 0), Odds::Likely, [&] { hand_over_before(node); });
    const bool votes = !node.results.empty();
    if (votes) {
      const Mask ayes = machine_.running_where(machine_.read(node.sources[2]));
      ir_.store(ayes.bits, machine_.in_slice(offsetof(Slice, votes)));
      report(kHasVoted);
    }
    if (plan_.runs_by_warps) {
      ir_.store(in_first_running_lane(node.sources[0]), machine_.in_context(offsetof(Context, barrier_number)));
      ir_.store(in_first_running_lane(node.sources[1]), machine_.in_context(offsetof(Context, barrier_threads)));
    }
    report(kAtBarrier);
    const uint32_t place = stop(Stop::Kind::Barrier, *node.origin, machine_.mask(), plan_.live_before_last(block_), {});

    const uint32_t next = blocks_[block_].successors[0];
    ir_.place(entries_.emplace_back(place, ir_.label()).second);
    for (const Id variable : plan_.turns[next].live.members()) machine_.restore(variable);
    const Mask lanes = saved_mask();
    machine_.enter_block(block_, machine_.full_mask());  // No lane is parked, so writes need no blending.
    if (votes) machine_.write(node.results[0], Item::of(tally_for(node)));
    transfer({}, {{next, lanes}});
  }

  Term in_first_running_lane(Id variable) {
    const Item item = machine_.exact(machine_.read(variable));
    return item.shape.is_uniform() ? item.base : ir_.element(machine_.vector_of(item), machine_.first_running_lane());
  }

  Term tally_for(const Node& barrier) {
    using Count = engine::Block::BarrierCount;
    const auto kind = static_cast<engine::BarrierKind>(barrier.immediate);
    Term votes = machine_.from_context(kWord, offsetof(Context, barrier_count) + offsetof(Count, votes));
    if (kind == engine::BarrierKind::Count) return votes;
    const Term threads = machine_.from_context(kWord, offsetof(Context, barrier_count) + offsetof(Count, threads));
    return ir_.resized(kind == engine::BarrierKind::All ? ir_.binary("icmp eq", votes, threads) : is_any(votes), 32,
                       true);
  }

  // The node is the last of its block.
  void hand_over_before(const Node& node) {
    stop(Stop::Kind::HandOver, *node.origin, machine_.mask(), plan_.live_before_last(block_),
         plan_.turns[block_].parked);
  }

  void report(uint32_t outcome) { ir_.set(outcome_, ir_.binary("or", ir_.get(outcome_), outcome)); }

  // Saves the slice and goes on to the next. Returns the slice's new Slice::place.
  uint32_t stop(Stop::Kind kind, uint32_t origin, const Mask& running, const IdSet& needed, const BlockSet& parked) {
    Stop where{kind};
    const auto add_group = [&](uint32_t at, const Term& bits, uint32_t offset, const IdSet& live) {
      Stop::Group& group = where.groups.emplace_back(Stop::Group{at, offset});
      ir_.store(bits, machine_.in_slice(offset));
      for (const Id variable : live.members()) group.variables.push_back(machine_.save(variable));
    };
    add_group(origin, running.bits, offsetof(Slice, lanes), needed);
    for (size_t index = 0; const uint32_t other : parked) {
      if (index == saved_masks_.size()) saved_masks_.push_back(machine_.reserve_in_slice(sizeof(uint32_t)));
      add_group(blocks_[other].start, ir_.get(parked_[other]), saved_masks_[index++], plan_.turns[other].live);
    }

    const uint32_t place = Slice::kFirstStop + machine_.layout().stops.size();
    machine_.layout().stops.push_back(std::move(where));
    if (kind == Stop::Kind::HandOver) report(kNeedsInterpreter);
    set_place(place);
    return place;
  }

  void set_place(uint32_t place) {
    ir_.store(constant(kWord, place), machine_.in_slice(offsetof(Slice, place)));
    ir_.jump(next_slice_);
  }

  const Plan& plan_;
  const std::vector<ProgramBlock>& blocks_;
  Machine machine_;
  Ir& ir_;
  uint32_t block_ = 0;
  std::vector<Label> labels_;
  std::vector<Cell> parked_;  // The bits of the lanes that wait at each block.
  std::vector<uint32_t> saved_masks_;
  std::vector<std::pair<uint32_t, Label>> entries_;  // By the slice's place.
  Cell running_bits_ = ir_.cell(kWord);              // Carried from one block to the next.
  Cell running_lanes_ = ir_.cell(machine_.mask_type());
  Cell fuel_ = ir_.cell(kWord);
  Cell stuck_ = ir_.cell(kWord);  // kIsStuck, or zero.
  Cell outcome_ = ir_.cell(kWord);
  Label finished_ = ir_.label();
  Label next_slice_ = ir_.label();
};

}  // namespace

Emitted emit(const Plan& plan) { return Emitter(plan).run(); }

}  // namespace warpwise::jit
