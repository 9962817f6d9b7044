#include "jit/emit/machine.h"

#include <algorithm>
#include <utility>

#include "engine/run/simd.h"
#include "engine/units/float_format.h"
#include "jit/emit/operations.h"

namespace warpwise::jit {
namespace {

using engine::Bank;
using Kind = Shape::Kind;

}  // namespace

Machine::Machine(const Plan& plan)
    : plan_(plan),
      layout_{
          .sizes = {.width = plan.width, .local_bytes = plan.program.local_bytes, .runs_by_warps = plan.runs_by_warps}},
      cells_(plan.shapes.size()),
      lasting_(cells_.size()),
      crosses_barrier_(cells_.size()) {
  for (const Turn& turn : plan.turns) lasting_.insert(turn.live);
  lasting_.insert(plan.outlives_batch);
  // LLVM would keep a scalar in the registers of its cell's type, and move it for every operation.
  IdSet real(cells_.size());
  plan.program.for_each_node([&](const Node& node) {
    if (node.meaning.result.is_real()) std::ranges::for_each(node.results, [&](Id id) { real.insert(id); });
    if (node.is_function && node.meaning.source.is_real())
      std::ranges::for_each(node.sources, [&](Id id) { real.insert(id); });
  });
  for (const Id id : lasting_.members()) {
    const Type type = base_type(id);
    if (plan.shapes[id].has_base()) cells_[id].base = ir_.cell(real.contains(id) ? type.real(type.bits) : type);
    if (plan.shapes[id].kind != Kind::Linear) cells_[id].lanes = ir_.cell(lanes_type(id));
  }
  for (const ProgramBlock& block : plan.program.blocks) {
    if (block.flow() == Flow::Barrier) crosses_barrier_.insert(plan.turns[block.successors[0]].live);
  }
  if (plan.interleaves_local)
    layout_.sizes.interleaved_local = reserve_in_slice(engine::round_up(plan.program.local_bytes, 16) * width());
}

// Scalar code has registers to spare for what its loops need. Vector code does better to load it where it is used.
Term Machine::from_context(Type type, size_t offset) {
  const auto load = [&] { return ir_.load_invariant(type, in_context(offset)); };
  return width() == 1 ? ir_.at_entry(load) : load();
}

Type Machine::lanes_type(Id variable) const {
  const Shape& shape = plan_.shapes[variable];
  return shape.kind == Kind::Varying ? base_type(variable).with_lanes(width())
                                     : kWord.with_lanes(shape.varying_index ? width() : 0);
}

// No value passes from one slice to the next, which LLVM cannot know. Where a lane can be read without having been
// written, that must not affect the other lanes, as `undef` would.
void Machine::enter_slice(const Term& slice) {
  slice_ = slice;
  IdSet partly_written = plan_.turns[0].live;
  for (uint32_t block = 0; block < plan_.turns.size(); ++block) {
    for (const Node& node : plan_.program.blocks[block].nodes) {
      for (const Id result : node.results) {
        if (plan_.must_blend(result, block)) partly_written.insert(result);
      }
    }
  }
  for (const Id variable : lasting_.members()) {
    for (const Cell& cell : {cells_[variable].base, cells_[variable].lanes}) {
      if (cell.place) ir_.set(cell, {cell.type, partly_written.contains(variable) ? "zeroinitializer" : "undef"});
    }
  }
}

void Machine::enter_block(uint32_t block, const Mask& mask) {
  block_ = block;
  mask_ = mask;
  unsaved_ = plan_.turns[block].unsaved;
  written_.clear();
}

Type Machine::mask_type() const {
  return (engine::simd_level() == engine::SimdLevel::Avx512 && width() > 1 ? kBool : kWord).with_lanes(width());
}

Mask Machine::full_mask() const {
  return {constant(kWord, (int64_t{1} << width()) - 1), constant(mask_type(), -1), true};
}

Mask Machine::empty_mask() const { return {constant(kWord, 0), constant(mask_type(), 0)}; }

Mask Machine::mask_of_bits(const Term& bits) {
  if (mask_type().bits == 1) return {bits, ir_.cast("bitcast", ir_.resized(bits, width()), mask_type())};
  const Term own = constant_vector(mask_type(), [](int lane) { return int64_t{1} << lane; });
  return {bits, ir_.resized(ir_.binary("icmp eq", ir_.binary("and", ir_.splat(bits, width()), own), own), 32, true)};
}

Mask Machine::running_where(const Term& conditions) {
  Term lanes = mask_type().bits == 1 ? is_true(conditions) : ir_.resized(conditions, 32, true);
  if (!mask_.is_full) lanes = ir_.binary("and", lanes, mask_.lanes);
  return {ir_.sign_bits(lanes), lanes};
}

Mask Machine::running_where(const Item& predicate) {
  Mask mask = running_where(vector_of(predicate));
  if (predicate.bits) mask.bits = ir_.binary("and", predicate.bits, mask_.bits);
  return mask;
}

Term Machine::first_running_lane() { return ir_.intrinsic("cttz", {mask_.bits, constant(kBool, 1)}); }

Term Machine::holds_in_running(const Term& conditions) {
  return ir_.has_no_sign(running_where(ir_.binary("xor", conditions, -1)).lanes);
}

Term Machine::in_running(const Term& vector, const Term& otherwise) {
  return mask_.is_full ? vector : ir_.select(is_true(mask_.lanes), vector, otherwise);
}

Term Machine::first_lane_offset(bool wide) {
  if (width() == engine::kWarpSize) return constant(kWide, 0);
  return ir_.binary("shl", ir_.load_invariant(kWide, in_slice(offsetof(Slice, first_lane))), wide ? 3 : 2);
}

Term Machine::read_shared_invariant(const Variable& invariant) {
  const Term bank = from_context(
      kPointer, invariant.home->bank == Bank::Launch ? offsetof(Context, launch_bank) : offsetof(Context, block_bank));
  const auto load = [&] {
    return ir_.load_invariant(kWord.integer(invariant.bits()), ir_.offset(bank, invariant.home->offset));
  };
  return width() == 1 ? ir_.at_entry(load) : load();
}

// The interpreter keeps whole values, so the parts of a Scaled one are computed anew.
Item Machine::read_invariant(Id variable) {
  const Variable& invariant = plan_.program.variables[variable];
  const Shape& shape = plan_.shapes[variable];
  const Node& maker = plan_.program.invariants[*invariant.invariant];
  if (shape.kind == Kind::Scaled) return *compute(*this, maker);
  if (invariant.home->bank != Bank::Thread) return Item::of(read_shared_invariant(invariant));
  const Term bank =
      ir_.load_invariant(kPointer, in_slice(offsetof(Slice, thread_bank) + (invariant.wide ? sizeof(void*) : 0)));
  Item item = Item::of(ir_.load_invariant(shape.has_base() ? base_type(variable) : lanes_type(variable),
                                          ir_.offset(bank, invariant.home->offset)));
  item.shape = shape;
  if (maker.operation() == Operation::Less || maker.operation() == Operation::Equal)
    item.bits = predicate_bits(*this, maker);
  return item;
}

// Calls visit(type, place in the slice's state, the part of an Item).
template <class Visit>
void Machine::for_each_part(Id variable, Visit visit) {
  const Saved saved = layout_.saved[saved_index(variable)];
  if (saved.shape.has_base()) visit(base_type(variable), in_slice(saved.parts + offsetof(Parts, base)), &Item::base);
  if (saved.shape.kind != Kind::Linear)
    visit(lanes_type(variable),
          in_slice(saved.shape.has_vector() ? saved.vector : saved.parts + offsetof(Parts, index)), &Item::lanes);
}

Item Machine::read_saved(Id variable) {
  Item item{.shape = plan_.shapes[variable], .loose = plan_.loose.contains(variable)};
  for_each_part(variable, [&](Type type, const Term& place, auto part) { item.*part = ir_.load(type, place); });
  return item;
}

Item Machine::read(Id variable) {
  const Variable& source = plan_.program.variables[variable];
  if (source.constant) return Item::of(constant(base_type(variable), static_cast<int64_t>(*source.constant)));
  if (source.invariant) return read_invariant(variable);
  if (const auto known = written_.find(variable); known != written_.end()) return known->second;
  // Reading it only where it is needed saves a register until then.
  if (crosses_barrier_.contains(variable) && !unsaved_.contains(variable)) return read_saved(variable);
  const auto& [base, lanes] = cells_[variable];
  return {plan_.shapes[variable], base.place ? ir_.as_bits(ir_.get(base)) : Term(),
          lanes.place ? ir_.get(lanes) : Term(), plan_.loose.contains(variable)};
}

void Machine::set_cells(Id variable, const Item& item) {
  if (item.base) ir_.set(cells_[variable].base, ir_.cast("bitcast", item.base, cells_[variable].base.type));
  if (item.lanes) ir_.set(cells_[variable].lanes, item.lanes);
}

Item Machine::in_shape(const Item& item, const Shape& shape) {
  if (item.shape == shape) return item;
  if (shape.kind == Kind::Varying) return Item::of(vector_of(item));
  return {shape, item.base, rising(item.lanes, item.shape.stride)};
}

void Machine::write(Id variable, Item item) {
  item = in_shape(plan_.loose.contains(variable) ? item : exact(item), plan_.shapes[variable]);
  if (!mask_.is_full && plan_.must_blend(variable, block_)) item.lanes = in_running(item.lanes, read(variable).lanes);
  item.loose = plan_.loose.contains(variable);
  write_again(variable, item);
}

void Machine::write_again(Id variable, const Item& item) {
  if (lasting_.contains(variable)) set_cells(variable, item);
  written_[variable] = item;
  unsaved_.insert(variable);
}

Machine::Values Machine::fork(std::span<const Node> nodes) {
  for (const Node& node : nodes) {
    for (const Id result : node.results) {
      if (lasting_.contains(result)) written_[result] = read(result);  // Each way will overwrite its cells.
    }
  }
  return written_;
}

void Machine::join(std::span<const Node> nodes) {
  for (const Node& node : nodes) {
    for (const Id result : node.results) written_.erase(result);
  }
}

Item Machine::exact(Item item) {
  if (!std::exchange(item.loose, false)) return item;
  Term& bits = item.base ? item.base : item.lanes;
  const Term real = ir_.as_real(bits);
  bits = ir_.select(ir_.binary("fcmp uno", real, real), constant(bits.type, engine::kNanBits), bits);
  return item;
}

Term Machine::rising(const Term& base, int64_t stride) {
  const Term same = ir_.splat(base, width());
  return stride == 0 ? same
                     : ir_.binary("add", same, constant_vector(same.type, [=](int lane) { return stride * lane; }));
}

Term Machine::vector_of(const Item& item) {
  const Shape& shape = item.shape;
  if (shape.kind != Kind::Scaled) return shape.has_base() ? rising(item.base, shape.stride) : item.lanes;
  const Term index =
      ir_.resized(shape.varying_index ? item.lanes : rising(item.lanes, shape.stride), 64, shape.signed_index);
  return ir_.binary("add", ir_.splat(item.base, width()), ir_.binary("mul", index, shape.scale));
}

Term Machine::first_lane_of(const Item& item) {
  if (item.shape.kind == Kind::Linear) return item.base;
  return ir_.binary("add", item.base,
                    ir_.binary("mul", ir_.resized(item.lanes, 64, item.shape.signed_index), item.shape.scale));
}

uint32_t Machine::reserve_in_slice(uint32_t bytes) {
  const uint32_t start = engine::round_up(layout_.sizes.slice_bytes, std::min(bytes, 64U));
  layout_.sizes.slice_bytes = start + bytes;
  return start;
}

uint32_t Machine::saved_index(Id variable) {
  const auto [known, is_new] = saved_.try_emplace(variable, layout_.saved.size());
  if (is_new) {
    const Shape& shape = plan_.shapes[variable];
    layout_.saved.push_back(
        {.home = *plan_.program.variables[variable].home,
         .call = plan_.program.variables[variable].call,
         .shape = shape,
         .loose = plan_.loose.contains(variable),
         .parts = shape.has_base() ? reserve_in_slice(sizeof(Parts)) : 0,
         .vector = shape.has_vector() ? reserve_in_slice(width() * lanes_type(variable).bits / 8) : 0});
  }
  return known->second;
}

uint32_t Machine::save(Id variable) {
  if (unsaved_.contains(variable)) {
    const Item item = read(variable);
    for_each_part(variable, [&](Type, const Term& place, auto part) { ir_.store(item.*part, place); });
  }
  return saved_index(variable);
}

void Machine::restore(Id variable) { set_cells(variable, read_saved(variable)); }

std::vector<Term> Machine::take_detour(const Node& node, Need need, std::vector<uint32_t> windows) {
  const auto staged = [&](size_t operand, Id variable) {
    return ir_.offset(in_context(offsetof(Context, staging) + operand * Context::kStagingBytes),
                      first_lane_offset(plan_.program.variables[variable].wide));
  };
  InterpreterCall detour{.origin = *node.origin, .windows = std::move(windows)};
  for (uint32_t i = 0; i < node.sources.size(); ++i) {
    if (plan_.program.variables[node.sources[i]].is_given()) continue;
    const uint32_t operand = node.results.size() + i;
    const Item item = exact(read(node.sources[i]));
    if (item.shape.has_vector() || need == Need::Always) {
      ir_.store(vector_of(item), staged(operand, node.sources[i]));
      continue;
    }
    const size_t parts = offsetof(Context, parts) + operand * sizeof(Parts);
    ir_.store(item.base, in_context(parts + offsetof(Parts, base)));
    if (item.lanes) ir_.store(item.lanes, in_context(parts + offsetof(Parts, index)));
    detour.packed.push_back({operand, item.shape});
  }

  const Term function = from_context(kPointer, offsetof(Context, take_detour));
  const std::vector<Term> arguments{Ir::parameter(), slice_, constant(kWord, std::ssize(layout_.detours)), mask_.bits};
  need == Need::Rare ? ir_.call_rarely(function, arguments) : ir_.call(function, arguments);
  layout_.detours.push_back(std::move(detour));

  std::vector<Term> results;
  for (const Id result : node.results) {
    Term place = staged(results.size(), result);
    const bool is_uniform = shape_of_result(plan_, node).is_uniform();
    if (is_uniform && !mask_.is_full) {
      const Term lane = ir_.resized(first_running_lane(), 64);
      place = ir_.offset(place, ir_.binary("mul", lane, base_type(result).bits / 8));
    }
    results.push_back(ir_.load(base_type(result).with_lanes(is_uniform ? 0 : width()), place));
  }
  return results;
}

}  // namespace warpwise::jit
