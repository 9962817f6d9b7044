// Most branches compare a thread's index with a limit. A few scalar instructions tell which lanes take one, much sooner
// than comparing vectors and collecting their signs.
#include <utility>

#include "jit/emit/operations.h"

namespace warpwise::jit {
namespace {

// Whether the lanes hold consecutive numbers, without wrapping around as signed or as unsigned ones.
bool counts_up(const Plan& plan, Id variable) {
  const Range& range = plan.ranges[variable];
  return plan.shapes[variable] == Shape{.stride = 1} &&
         (range.high <= INT32_MAX || std::cmp_greater_equal(range.first_zeros, std::countr_zero<unsigned>(plan.width)));
}

Term comparison_bits(Machine& machine, const Node& node) {
  const Plan& plan = machine.plan();
  const size_t rising = counts_up(plan, node.sources[0]) ? 0 : 1;
  if (!counts_up(plan, node.sources[rising]) || !plan.shapes[node.sources[1 - rising]].is_uniform()) return {};
  Ir& ir = machine.ir();
  const auto source = [&](size_t index) { return machine.exact(machine.read(node.sources[index])).base; };
  const auto all_below = [&](const Term& lane) {
    return ir.resized(ir.binary("sub", ir.binary("shl", constant(kWide, 1), ir.resized(lane, 64)), 1), 32);
  };
  // The number of lanes whose value is less than the other source, or with `or_equal` no greater.
  const auto lanes_below = [&](bool or_equal) {
    const unsigned bits = 2 * node.meaning.source.bits;
    const bool is_signed = node.meaning.source.is_signed();
    const Term gap =
        ir.binary("sub", ir.resized(source(1 - rising), bits, is_signed), ir.resized(source(rising), bits, is_signed));
    const Term count = ir.binary("add", gap, or_equal ? 1 : 0);
    return ir.intrinsic("smin", {ir.intrinsic("smax", {count, constant(gap.type, 0)}), constant(gap.type, plan.width)});
  };
  const bool is_opposite = node.meaning.variant == Variant::Opposite;
  if (node.operation() == Operation::Less)
    return ir.binary("xor", all_below(lanes_below(rising == 1)), (rising == 1) != is_opposite ? -1 : 0);
  const Term lane = ir.binary("sub", source(1 - rising), source(rising));
  const Term own = ir.select(ir.binary("icmp ult", lane, plan.width),
                             ir.binary("shl", constant(kWord, 1), ir.resized(lane, 32)), constant(kWord, 0));
  return ir.binary("xor", own, is_opposite ? -1 : 0);
}

Term combined_bits(Machine& machine, const Node& node, std::string_view instruction) {
  std::vector<Term> sources;
  for (const Id source : node.sources) {
    const Item item = machine.read(source);
    sources.push_back(item.shape.is_uniform() ? item.base : item.bits);
    if (!sources.back()) return {};
  }
  return machine.ir().binary(instruction, sources[0], sources.size() > 1 ? sources[1] : constant(kWord, -1));
}

}  // namespace

Term predicate_bits(Machine& machine, const Node& node) {
  const Plan& plan = machine.plan();
  if (!plan.predicates.contains(node.results[0]) || shape_of_result(plan, node).has_base()) return {};
  switch (node.operation()) {
    using enum Operation;
    case Equal:
    case Less:
      return node.meaning.source.is_real() || node.meaning.source.bits < 32 ? Term() : comparison_bits(machine, node);
    case And:
      return combined_bits(machine, node, "and");
    case Or:
      return combined_bits(machine, node, "or");
    case Xor:
    case Not:
      return combined_bits(machine, node, "xor");
    default:
      return {};
  }
}

}  // namespace warpwise::jit
