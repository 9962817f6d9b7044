// Applies a function to items: to their bases where the result's shape allows it, and else to whole vectors.
#include <algorithm>
#include <bit>
#include <cmath>

#include "jit/emit/operations.h"

namespace warpwise::jit {

namespace {

Term low_words_of(Machine& machine, const Item& item) {
  Ir& ir = machine.ir();
  if (item.shape.kind != Shape::Kind::Scaled) return ir.resized(item.lanes, 32);
  return ir.binary("add", ir.splat(ir.resized(item.base, 32), machine.width()),
                   ir.binary("mul", item.lanes, item.shape.scale));
}

}  // namespace

std::optional<Item> compute(Machine& machine, const Node& node) {
  if (!node.is_function || node.sources.empty() || node.operation() == Operation::Opaque) return std::nullopt;
  const Plan& plan = machine.plan();
  const Meaning& meaning = node.meaning;
  const bool passes = node.operation() == Operation::Copy || node.operation() == Operation::Select;
  Item result{.shape = shape_of_result(plan, node),
              .loose = passes ? plan.loose.contains(node.results[0]) : may_give_any_nan(meaning)};
  if (is_narrowed(plan, node)) {
    const Term words = low_words_of(machine, machine.read(node.sources[0]));
    return Item{result.shape, constant(kWide, 0), machine.ir().binary("and", words, *plan.program.constant(node, 1))};
  }
  const bool is_scaled = result.shape.kind == Shape::Kind::Scaled;
  const bool combines_masks = machine.mask_type().bits == 1 && plan.predicates.contains(node.results[0]);

  Operands operands;
  for (const Id source : node.sources) {
    Item item = machine.read(source);
    const bool is_condition = node.operation() == Operation::Select && operands.terms.size() == 2;
    if (!ignores_nan_bits(meaning) && (!result.loose || is_condition)) item = machine.exact(item);
    if (is_scaled && !item.shape.is_uniform()) {  // The one source that has the index, or that becomes it.
      const bool has_index = item.shape.kind == Shape::Kind::Scaled;
      result.lanes = has_index || !item.base ? item.lanes : item.base;
      operands.terms.push_back(has_index ? item.base : constant(kWord, 0));
    } else if (item.shape.is_uniform() && !result.shape.has_base() && combines_masks &&
               plan.predicates.contains(source)) {
      // From a mask, so that the result can stay in a mask register.
      operands.terms.push_back(machine.ir().resized(machine.mask_of_bits(item.base).lanes, 32, true));
    } else {
      const bool as_scalar = result.shape.has_base() || (is_condition && item.shape.is_uniform());
      operands.terms.push_back(as_scalar ? machine.first_lane_of(item) : machine.vector_of(item));
    }
    operands.constants.push_back(plan.program.variables[source].constant);
  }

  const bool is_real = meaning.source.is_real() || meaning.result.is_real();
  const Term value = (is_real ? compute_real : compute_integer)(machine.ir(), meaning, operands);
  if (!value) return std::nullopt;
  (result.shape.has_base() ? result.base : result.lanes) = value;
  result.bits = predicate_bits(machine, node);
  return result;
}

// expf and similar functions floor a product by adding a large constant to it, rounding down. Changing the processor's
// rounding mode is slow. But where the nearest result is within a factor of two of the constant, their difference is
// exact, so one more fma gives the sign of the rounding error.
std::optional<std::vector<Term>> emit_rounding_down(Machine& machine, const Node& node) {
  const Plan& plan = machine.plan();
  const auto as_float = [](uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); };
  const float addend = as_float(plan.program.constant(node, 2).value_or(0));
  if (!std::isnormal(2 * addend) || addend < 0x1p23F) return std::nullopt;
  Ir& ir = machine.ir();
  const auto source = [&](size_t index) { return ir.as_real(machine.vector_of(machine.read(node.sources[index]))); };
  const Term nearest = ir.intrinsic("fma", {source(0), source(1), source(2)});
  const Term difference = ir.binary("fsub", source(2), nearest);
  const Term error = ir.as_bits(ir.intrinsic("fma", {source(0), source(1), difference}));
  Term floored = ir.binary("add", ir.as_bits(nearest), ir.binary("ashr", error, 31));
  if (shape_of_result(plan, node).is_uniform()) floored = ir.element(floored, constant(kWord, 0));

  // It is NaN for a source that may be negative.
  const auto largest = [&](size_t index) {
    return as_float(std::min<uint64_t>(plan.ranges[node.sources[index]].high, INT32_MAX));
  };
  if (largest(0) * largest(1) < addend / 8) return {{floored}};
  const Term is_close =
      ir.binary("fcmp olt", ir.intrinsic("fabs", {difference}), real_constant(nearest.type, addend / 4));
  const Label far = ir.label();
  JoinPoint end{ir.label()};
  ir.require(machine.holds_in_running(is_close), far);
  ir.go_to(end, {floored});
  ir.place(far);
  ir.go_to(end, machine.take_detour(node, Machine::Need::Rare));
  return ir.meet(end);
}

}  // namespace warpwise::jit
