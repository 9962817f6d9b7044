#include "profile/schedule.h"

#include <map>

#include "profile/card.h"

namespace warpwise::profile {
namespace {

using ptx::Instruction;
using ptx::Space;

bool reaches_device_memory(const Listing& listing, const Instruction& instruction) {
  const Space space = space_of(instruction);
  return address_of(instruction) != nullptr && (space == Space::Global || space == Space::Generic ||
                                                space == Space::Local || listing.is(instruction, CostClass::AsyncCopy));
}

// When a value is ready: the cycles so far, and the number of waits for device memory.
struct Moment {
  void delay_until(const Moment& other) {
    cycles = std::max(cycles, other.cycles);
    waits = std::max(waits, other.waits);
  }

  uint32_t cycles = 0;
  uint32_t waits = 0;
};

// Instructions that ptxas schedules together. They take as long as their longest chain of dependencies, since it places
// the others around that.
class Region {
 public:
  Region(const Listing& listing, std::span<const Cost> costs, Schedule& result)
      : listing_(listing), costs_(costs), result_(result) {}

  // Returns the cycles that it adds. None of it starts before the guard of `skipping` is known.
  uint32_t append(const Stretch& stretch, const Instruction* skipping = nullptr) {
    const uint32_t before = cycles();
    const Moment earliest = skipping != nullptr ? operands_ready(*skipping) : Moment();
    for (size_t i = stretch.begin; i < stretch.end; ++i) add(i, earliest);
    return cycles() - before;
  }

  uint32_t waits() const { return end_.waits; }

 private:
  uint32_t cycles() const { return std::max(end_.cycles, instructions_); }

  Moment operands_ready(const Instruction& instruction) {
    Moment ready;
    ptx::for_each_read(instruction, [&](uint32_t read) { ready.delay_until(registers_[read]); });
    return ready;
  }

  void add(size_t index, Moment ready) {
    const Instruction& instruction = listing_[index];
    instructions_ += costs_[index].instructions;
    ready.delay_until(operands_ready(instruction));
    if (address_of(instruction) != nullptr && !has_modifier(instruction, "nc"))
      ready.delay_until(last_stores_[space_of(instruction)]);
    if (listing_.is(instruction, CostClass::Store)) last_stores_[space_of(instruction)] = ready;
    // An exact division or root has a branch inside, and ptxas moves nothing up across that.
    const bool has_branch = listing_.is(instruction, CostClass::Division, CostClass::Root) && instruction.has("rn");
    const bool is_fence = listing_.is(instruction, CostClass::Fence);
    ready.delay_until(is_fence ? end_ : last_division_);
    if (listing_.is_awaited(instruction) || is_fence) ready.cycles += costs_[index].latency;
    if (listing_.is_awaited(instruction) && reaches_device_memory(listing_, instruction) && ++ready.waits > end_.waits)
      result_.starts_wait[index] = true;
    if (has_branch) last_division_ = ready;
    ptx::for_each_write(instruction, [&](uint32_t written) { registers_[written] = ready; });
    end_.delay_until(ready);
  }

  const Listing& listing_;
  std::span<const Cost> costs_;
  Schedule& result_;
  std::map<uint32_t, Moment> registers_;
  std::map<Space, Moment> last_stores_;
  Moment last_division_;
  Moment end_;
  uint32_t instructions_ = 0;
};

uint32_t instructions_in(const Stretch& stretch, std::span<const Cost> costs) {
  uint32_t count = 0;
  for (size_t i = stretch.begin; i < stretch.end; ++i) count += costs[i].instructions;
  return count;
}

// ptxas turns a branch around a few instructions into predicates.
bool becomes_predicates(const Listing& listing, const Stretch& stretch, const Stretch& next,
                        std::span<const Cost> costs) {
  constexpr uint32_t kMostPredicated = 7;
  const Instruction& branch = listing[stretch.end - 1];
  return branch.guard && listing.target_of(branch) == next.end && instructions_in(next, costs) <= kMostPredicated &&
         !listing.is(listing[next.end - 1], CostClass::Branch, CostClass::Call, CostClass::Barrier);
}

// Whether the branch compares a register that the loop moves on by several elements in each round.
bool counts_in_long_steps(const Listing& listing, const Stretch& loop) {
  const Instruction& branch = listing[loop.end - 1];
  const Instruction* test = branch.guard ? listing.only_writer(*branch.guard) : nullptr;
  if (test == nullptr || test->operands.size() < 2) return false;
  const auto is_counter = [&](const ptx::Operand& operand) {
    return operand.is(ptx::Operand::Kind::Register) && operand.index == test->operands[1].index;
  };
  return std::any_of(&listing[loop.begin], &branch, [&](const Instruction& step) {
    return step.opcode == "add" && step.operands.size() == 3 && is_counter(step.operands[0]) &&
           is_counter(step.operands[1]) && step.operands[2].is(ptx::Operand::Kind::Integer) &&
           std::abs(step.operands[2].value) >= Schedule::kUnrolling;
  });
}

// ptxas unrolls a loop that nvcc has unrolled once more, unless it has many loads or much integer logic.
bool is_unrolled_again(const Listing& listing, const Stretch& stretch) {
  constexpr int kMostLoads = 12, kMostLogic = 10;
  if (listing.target_of(listing[stretch.end - 1]) != stretch.begin) return false;
  const auto count = [&](auto... classes) {
    return std::count_if(&listing[stretch.begin], &listing[stretch.end - 1],
                         [&](const Instruction& instruction) { return listing.is(instruction, classes...); });
  };
  return count(CostClass::Load) <= kMostLoads &&
         count(CostClass::Logic, CostClass::Select, CostClass::ShiftLeft) <= kMostLogic &&
         count(CostClass::Tensor, CostClass::WarpgroupTensor) == 0 && counts_in_long_steps(listing, stretch);
}

}  // namespace

Schedule schedule(const Listing& listing, std::span<const Cost> costs) {
  const std::span<const Stretch> stretches = listing.stretches();
  Schedule result{std::vector<uint32_t>(stretches.size()), std::vector<bool>(stretches.size()),
                  std::vector<bool>(listing.size())};
  std::vector<uint32_t> arrivals(listing.size() + 1);
  for (const Instruction& instruction : listing.body().instructions) {
    if (const auto target = listing.target_of(instruction)) ++arrivals[*target];
  }
  for (size_t i = 0; i < stretches.size(); ++i) {
    Region region(listing, costs, result);
    result.cycles[i] = region.append(stretches[i]);
    if (is_unrolled_again(listing, stretches[i])) {
      const uint32_t waits = region.waits();
      for (uint32_t copy = 1; copy < Schedule::kUnrolling; ++copy) result.cycles[i] += region.append(stretches[i]);
      result.cycles[i] = (result.cycles[i] + latency::kBranch) / Schedule::kUnrolling;
      result.shares_waits[i] = region.waits() == waits;
      continue;
    }
    for (; i + 2 < stretches.size() && becomes_predicates(listing, stretches[i], stretches[i + 1], costs) &&
           arrivals[stretches[i + 1].begin] == 0 && arrivals[stretches[i + 2].begin] == 1;
         i += 2) {
      result.cycles[i + 1] = region.append(stretches[i + 1], &listing[stretches[i].end - 1]);
      result.cycles[i + 2] = region.append(stretches[i + 2]);
    }
    const bool ends_in_barrier = listing.is(listing[stretches[i].end - 1], CostClass::Barrier, CostClass::WarpBarrier);
    result.cycles[i] += ends_in_barrier ? latency::kBarrier : latency::kBranch;
  }
  return result;
}

}  // namespace warpwise::profile
