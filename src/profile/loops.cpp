#include "profile/loops.h"

#include <map>
#include <set>

namespace warpwise::profile {
namespace {

using ptx::Instruction;
using ptx::Space;

class LoopReader {
 public:
  LoopReader(const Listing& listing, const Loop& loop) : listing_(listing), loop_(loop) {}

  Loop classified() && {
    if (select([&](size_t i) { return listing_.polls(i); }).empty()) {
      Loop plain = loop_;
      plain.follows_memory = decide_exit(select([&](size_t i) {
        return listing_.is(listing_[i], CostClass::Load) && space_of(listing_[i]) == Space::Global &&
               !has_modifier(listing_[i], "nc");
      }));
      return plain;
    }
    find_varying();
    const auto tickets = select([&](size_t i) { return takes_ticket(listing_, i); });
    const auto polls = select([&](size_t i) { return is_same_poll(i); });
    const auto swaps = select([&](size_t i) { return listing_[i].has("cas") && has_fixed_address(listing_[i]); });
    const auto effects = select([&](size_t i) { return listing_.has_effect(listing_[i]); });
    if (decide_exit(tickets)) return with(Loop::Kind::Queue, tickets);
    if (polls == effects && decide_exit(polls)) return with(Loop::Kind::Wait, polls);
    return swaps.empty() ? loop_ : with(Loop::Kind::Retry, swaps);
  }

 private:
  using Indices = std::vector<size_t>;

  template <class Test>
  Indices select(Test test) const {
    Indices found;
    for (size_t i = loop_.begin; i < loop_.end; ++i) {
      if (test(i)) found.push_back(i);
    }
    return found;
  }

  Loop with(Loop::Kind kind, const Indices& causes) const {
    return {loop_.begin, loop_.end, kind,
            std::ranges::all_of(causes, [&](size_t i) { return space_of(listing_[i]) == Space::Shared; })};
  }

  static bool reads_any(const Instruction& instruction, const std::set<uint32_t>& registers) {
    bool found = false;
    ptx::for_each_read(instruction, [&](uint32_t read) { found |= registers.contains(read); });
    return found;
  }

  // The registers that can differ from one round to the next.
  void find_varying() {
    for (size_t i = loop_.begin; i < loop_.end; ++i)
      ptx::for_each_write(listing_[i], [&](uint32_t written) { varying_.insert(written); });
    for (size_t i = loop_.begin; i < loop_.end; ++i) {
      const Instruction& instruction = listing_[i];
      if (ptx::has_result(instruction) && listing_.only_writer(instruction.operands[0]) != nullptr &&
          !listing_.has_effect(instruction) && !reads_any(instruction, varying_))
        varying_.erase(instruction.operands[0].index);
    }
  }

  bool has_fixed_address(const Instruction& instruction) const {
    const ptx::Operand* address = address_of(instruction);
    bool varies = address == nullptr;
    if (!varies) ptx::for_each_register(*address, [&](uint32_t read) { varies |= varying_.contains(read); });
    return !varies;
  }

  bool is_same_poll(size_t index) const {
    return listing_.polls(index) && !takes_ticket(listing_, index) && !reads_any(listing_[index], varying_);
  }

  bool leaves_round(size_t index) const {
    const auto target = loop_.contains(index) ? listing_.target_of(listing_[index]) : std::nullopt;
    return target && (*target == loop_.begin || !loop_.contains(*target));
  }

  // Whether the results of these instructions reach a branch that ends or repeats the loop, also by way of shared
  // memory, in which one thread often passes a ticket to its block.
  bool decide_exit(const Indices& sources) const {
    std::set<uint32_t> reached;
    const auto reach = [&](uint32_t written) { reached.insert(written); };
    for (const size_t i : sources) ptx::for_each_write(listing_[i], reach);
    bool is_in_shared = false;
    const auto progress = [&] { return reached.size() + (is_in_shared ? 1 : 0); };
    for (size_t known = 0; known != progress();) {
      known = progress();
      for (size_t i = loop_.begin; i < loop_.end; ++i) {
        const Instruction& instruction = listing_[i];
        const bool is_shared = address_of(instruction) != nullptr && space_of(instruction) == Space::Shared;
        if (!reads_any(instruction, reached) && !(is_shared && is_in_shared)) continue;
        // nvcc also spells a choice as two branches in a row.
        if (listing_.target_of(instruction) && (leaves_round(i) || leaves_round(i + 1))) return true;
        is_in_shared |= is_shared && listing_.is(instruction, CostClass::Store);
        ptx::for_each_write(instruction, reach);
      }
    }
    return false;
  }

  const Listing& listing_;
  const Loop loop_;
  std::set<uint32_t> varying_;
};

// nvcc also branches backwards to code that it has only placed earlier.
bool goes_round(const Listing& listing, const Loop& loop) {
  std::vector<bool> is_seen(loop.end - loop.begin);
  for (std::vector<size_t> starts{loop.begin}; !starts.empty();) {
    size_t i = starts.back();
    for (starts.pop_back(); loop.contains(i) && !is_seen[i - loop.begin]; ++i) {
      is_seen[i - loop.begin] = true;
      const Instruction& instruction = listing[i];
      const std::optional<size_t> target = listing.target_of(instruction);
      if (target == loop.begin || instruction.opcode == "brx") return true;
      if (target) starts.push_back(*target);
      if (!instruction.guard && (target || instruction.opcode == "ret" || instruction.opcode == "exit")) break;
    }
  }
  return false;
}

}  // namespace

bool takes_ticket(const Listing& listing, size_t index) {
  const ptx::Instruction& instruction = listing[index];
  if (instruction.opcode != "atom" || !listing.polls(index) || ptx::is_float(instruction.types.at(0))) return false;
  const ptx::Operand& amount = instruction.operands.back();
  return (instruction.has("add") || instruction.has("inc") || instruction.has("dec")) &&
         (!amount.is(ptx::Operand::Kind::Integer) || amount.value != 0);
}

std::vector<Loop> find_loops(const Listing& listing) {
  std::map<size_t, size_t> ends;
  for (size_t i = 0; i < listing.size(); ++i) {
    if (const auto target = listing.target_of(listing[i]); target && *target <= i) ends[*target] = i + 1;
  }
  std::vector<Loop> loops;
  for (const auto& [begin, end] : ends) {
    if (goes_round(listing, {begin, end})) loops.push_back(LoopReader(listing, {begin, end}).classified());
  }
  return loops;
}

}  // namespace warpwise::profile
