// Bounds and alignment. They prove most accesses to shared memory safe, and most indices free of wrapping.
#include <algorithm>
#include <utility>

#include "engine/code/known_bits.h"
#include "jit/plan/plan.h"

namespace warpwise::jit {
namespace {

__extension__ using Int128 = __int128;

// A range that has grown this many times is assumed to be a counter's.
constexpr int kMaxGrowths = 3;

uint64_t largest(unsigned bits) { return ~uint64_t{0} >> (64 - bits); }
Range anything(unsigned bits) { return {0, largest(bits)}; }

Range exactly(uint64_t value) {
  const auto zeros = static_cast<unsigned>(std::countr_zero(value));
  return {value, value, zeros, zeros};
}

Range either(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), std::min(a.zeros, b.zeros),
          std::min(a.first_zeros, b.first_zeros)};
}

// The bounds survive if both wrap around equally often.
Range bounded(Int128 low, Int128 high, unsigned bits) {
  if (low >> bits != high >> bits) return anything(bits);
  return {static_cast<uint64_t>(low) & largest(bits), static_cast<uint64_t>(high) & largest(bits)};
}

Range sum(const Range& a, const Range& b, unsigned bits) {
  return bounded(Int128{a.low} + b.low, Int128{a.high} + b.high, bits);
}

Range product(const Range& a, const Range& b, unsigned bits) {
  if (std::bit_width(a.high) + std::bit_width(b.high) > 126) return anything(bits);
  return bounded(Int128{a.low} * b.low, Int128{a.high} * b.high, bits);
}

// The range of a register that is read as `type` and extended to `bits`.
Range extended(Range range, Number type, unsigned bits) {
  if (range.high <= largest(type.bits - type.is_signed())) return range;
  return bounded(0, largest(type.is_signed() ? bits : std::min<unsigned>(type.bits, bits)), bits);
}

class RangeFinder {
 public:
  explicit RangeFinder(Plan& plan) : plan_(plan), program_(plan.program), growths_(program_.variables.size()) {}

  void run() {
    plan_.ranges.resize(growths_.size());
    for (Id id = 0; id < growths_.size(); ++id) {
      const Variable& variable = program_.variables[id];
      if (variable.constant) include(id, exactly(*variable.constant));
      if (plan_.turns[0].live.contains(id)) include(id, anything(variable.bits()));
    }
    while (std::exchange(changed_, false)) program_.for_each_node([&](const Node& node) { visit(node); });
  }

 private:
  void include(Id id, const Range& range) {
    Range joined = growths_[id] == 0 ? range : either(plan_.ranges[id], range);
    if (growths_[id] != 0 && joined == plan_.ranges[id]) return;
    if (++growths_[id] > kMaxGrowths)
      joined = {0, largest(program_.variables[id].bits()), joined.zeros, joined.first_zeros};
    plan_.ranges[id] = joined;
    changed_ = true;
  }

  void visit(const Node& node) {
    if (std::ranges::any_of(node.sources, [&](Id source) { return growths_[source] == 0; })) return;
    for (const Id result : node.results) {
      const unsigned bits = program_.variables[result].bits();
      if (node.operation() == Operation::Load) {
        include(result, extended(anything(bits), node.meaning.source, bits));
      } else if (node.operation() == Operation::Saturate && node.meaning.result.is_float()) {
        include(result, {0, std::bit_cast<uint32_t>(1.0F)});
      } else {
        const bool on_integers = node.is_function && !node.meaning.source.is_real() && !node.meaning.result.is_real();
        include(result, on_integers ? with_zeros(bounds(node, bits), node) : anything(bits));
      }
    }
  }

  // The range of a position in a row that is cut into slices. The missing lanes of a partial last slice count too.
  Range position(uint32_t count, bool cut_evenly) const {
    if (count == 1 || !cut_evenly) return {0, count - 1U};
    return {0, engine::round_up(count, plan_.width) - 1, 0,
            static_cast<unsigned>(std::countr_zero<unsigned>(plan_.width))};
  }

  Range with_zeros(Range range, const Node& node) const {
    for (const auto count : {&Range::zeros, &Range::first_zeros}) {
      const auto zeros = [&](size_t source) { return plan_.ranges[node.sources[source]].*count; };
      const auto constant = [&](size_t source) { return program_.constant(node, source); };
      range.*count = engine::low_zeros_of(node.operation(), zeros, constant).value_or(range.*count);
    }
    return range;
  }

  Range bounds(const Node& node, unsigned bits) const {
    const auto whole = [&](size_t index) { return plan_.ranges[node.sources[index]]; };
    const auto typed = [&](size_t index) { return extended(whole(index), node.meaning.source, bits); };
    const auto is_natural = [&](size_t index) {
      return !node.meaning.source.is_signed() || typed(index).high <= largest(bits - 1);
    };
    const auto count = [&] { return std::min<uint64_t>(program_.constant(node, 1).value_or(-1), 64); };
    const engine::Dim3& shape = program_.shape;
    switch (node.operation()) {
      using enum Operation;
      case ThreadX:
        return position(shape.x, plan_.has_straight_rows());
      case ThreadY:
        return position(shape.y, false);
      case ThreadZ:
        return position(shape.z, false);
      case LaneId:
        return position(engine::kWarpSize, true);
      case WarpId:
        return {0, (shape.count() - 1) / engine::kWarpSize};
      case Copy:
      case Convert:
        return bounded(typed(0).low, typed(0).high, bits);
      case Select:
        return either(whole(0), whole(1));
      case Add:
        return sum(whole(0), whole(1), bits);
      case Subtract:
        return bounded(Int128{whole(0).low} - whole(1).high, Int128{whole(0).high} - whole(1).low, bits);
      case Multiply:
      case MultiplyWide:
        return product(typed(0), typed(1), bits);
      case MultiplyAdd:
        return sum(product(whole(0), whole(1), bits), whole(2), bits);
      case ShiftLeft:
        return count() < bits ? product(whole(0), exactly(uint64_t{1} << count()), bits) : anything(bits);
      case ShiftRight:
        if (!is_natural(0)) return anything(bits);
        return count() < bits ? Range{typed(0).low >> count(), typed(0).high >> count()} : Range{0, typed(0).high};
      case And:
        return {0, std::min(whole(0).high, whole(1).high)};
      case Or:
      case Xor:
        return bounded(0, (Int128{1} << std::bit_width(whole(0).high | whole(1).high)) - 1, bits);
      case Minimum:
        return is_natural(0) && is_natural(1) ? Range{0, std::min(typed(0).high, typed(1).high)} : anything(bits);
      case Remainder:
        return is_natural(0) && is_natural(1) && whole(1).low != 0 ? Range{0, whole(1).high - 1} : anything(bits);
      default:
        return anything(bits);
    }
  }

  Plan& plan_;
  const Program& program_;
  std::vector<int> growths_;  // Zero for a variable that has no range yet.
  bool changed_ = true;
};

}  // namespace

void find_ranges(Plan& plan) { RangeFinder(plan).run(); }

void turn_ors_into_sums(Plan& plan) {
  const auto rewrite = [&](Node& node) {
    if (node.operation() != Operation::Or || node.access || node.meaning.source.bits < 32) return;
    const auto lies_below = [&](size_t a, size_t b) {
      return std::cmp_less_equal(std::bit_width(plan.ranges[node.sources[a]].high), plan.ranges[node.sources[b]].zeros);
    };
    if (lies_below(0, 1) || lies_below(1, 0)) node.meaning.operation = Operation::Add;
  };
  std::ranges::for_each(plan.program.invariants, rewrite);
  for (ProgramBlock& block : plan.program.blocks) std::ranges::for_each(block.nodes, rewrite);
}

}  // namespace warpwise::jit
