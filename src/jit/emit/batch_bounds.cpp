// The tests of a batch's accesses. Those to global memory pass only within the MainRange.
#include <algorithm>
#include <tuple>

#include "jit/emit/bounds.h"

namespace warpwise::jit {

// Not an invariant, since a detour can find the range.
Term Bounds::of_main_range(Type type, size_t offset) {
  return ir_.at_entry([&] { return ir_.load(type, machine_.in_context(offsetof(Context, main_range) + offset)); });
}

Term Bounds::elements_in_main_range() {
  return ir_.at_entry([&] { return ir_.binary("lshr", of_main_range(kWide, offsetof(MainRange, size)), shift_); });
}

Places Bounds::in_batch(const Item& address, int64_t bytes, std::span<const Node> batch, Label otherwise) {
  if (access_.space == ptx::Space::Shared) return in_shared(address, bytes, batch, otherwise);

  const auto is_just_below = [&](int64_t other) {
    return other <= immediate_ && immediate_ - other < MainRange::kSpread;
  };
  int64_t anchor = is_just_below(0) ? 0 : immediate_;
  for (const Node& other : batch) {
    if (other.access && other.sources[0] == node_.sources[0] && is_just_below(other.immediate))
      anchor = std::min(anchor, other.immediate & -int64_t{access_.size});
  }

  // An index is tested sooner than an address, but each round must first work out the array's length.
  const Plan& plan = machine_.plan();
  const Shape& shape = address.shape;
  const bool is_indexed = access_.mode != engine::Access::Mode::Address;
  if (!is_indexed && shape.kind == Shape::Kind::Varying) return scattered_in_main_range(address, anchor, otherwise);
  if (shape.has_vector() ||
      (is_indexed && anchor <= 0 && plan.shapes[node_.sources[0]].kind == Shape::Kind::Linear && fits_margin(shape) &&
       std::ranges::count(plan.program.blocks, Flow::Barrier, &ProgramBlock::flow) == 0))
    return indexed_in_main_range(address, anchor, otherwise);
  return in_main_range(address, anchor, otherwise);
}

bool Bounds::fits_margin(const Shape& shape) const {
  return shape.step() >= 0 && shape.step() * machine_.width() <= MainRange::kMargin - 2 * MainRange::kSpread;
}

Places Bounds::in_main_range(const Item& address, int64_t anchor, Label otherwise) {
  const Shape& shape = address.shape;
  if (shape.kind == Shape::Kind::Scaled) require_no_wrap(address, otherwise);
  const Term less_start = ir_.at_entry(
      [&] { return ir_.binary("sub", constant(kWide, 0), of_main_range(kWide, offsetof(MainRange, start))); });
  const Term count = elements_in_main_range();
  const Term offset = ir_.binary("add", ir_.binary("add", machine_.first_lane_of(address), less_start), anchor);
  ir_.require(ir_.binary("icmp ult", in_units(offset), count), otherwise);
  if (!fits_margin(shape)) {
    const Term last = ir_.binary("add", offset, shape.step() * (machine_.width() - 1));
    ir_.require(ir_.binary("icmp ult", in_units(last), count), otherwise);
  }
  const Term contents = of_main_range(kPointer, offsetof(MainRange, contents));
  return {ir_.offset(ir_.offset(contents, offset), immediate_ - anchor), {}, shape.step()};
}

// The addresses become indices into the range, which take half as many registers.
Places Bounds::scattered_in_main_range(const Item& address, int64_t anchor, Label otherwise) {
  const unsigned width = machine_.width();
  const Term start = ir_.binary("sub", of_main_range(kWide, offsetof(MainRange, start)), anchor);
  const Term count =
      ir_.at_entry([&] { return ir_.intrinsic("umin", {elements_in_main_range(), constant(kWide, INT32_MAX)}); });
  const Term wide = in_units(ir_.binary("sub", address.lanes, ir_.splat(start, width)));
  const Term index = ir_.resized(wide, 32);
  const Term is_narrow = ir_.binary("icmp eq", ir_.resized(ir_.binary("lshr", wide, 32), 32), 0);
  const Term fits = ir_.binary("icmp ult", index, ir_.splat(ir_.resized(count, 32), width));
  ir_.require(machine_.holds_in_running(ir_.binary("and", is_narrow, fits)), otherwise);
  return {ir_.offset(of_main_range(kPointer, offsetof(MainRange, contents)), immediate_ - anchor),
          machine_.in_running(index, constant(index.type, 0)), access_.size, true};
}

// Where an array is in the main range, and how many steps of `scale` bytes lead from there to the range's end.
std::pair<Term, Term> Bounds::array_in_main_range(const Term& array, int64_t scale) {
  constexpr int64_t kMaxLength = 1 << 30;  // So that no index that passes can have wrapped around.
  const Term offset = ir_.binary("sub", array, of_main_range(kWide, offsetof(MainRange, start)));
  Term length = ir_.intrinsic("usub.sat", {elements_in_main_range(), in_units(offset)});
  if (scale != access_.size) length = ir_.binary("udiv", ir_.binary("shl", length, shift_), scale);
  return {ir_.offset(of_main_range(kPointer, offsetof(MainRange, contents)), offset),
          ir_.intrinsic("umin", {length, constant(kWide, kMaxLength)})};
}

// For an indexed access, or an address that is a base and a vector of indices.
Places Bounds::indexed_in_main_range(const Item& address, int64_t anchor, Label otherwise) {
  const Shape& shape = address.shape;
  const bool is_indexed = access_.mode != engine::Access::Mode::Address;
  const int64_t scale = is_indexed ? access_.size : shape.scale;
  // The array may be the first in the range, so for an anchor before it the index goes back instead.
  const int64_t steps_back = anchor < 0 && anchor % scale == 0 ? anchor / scale : 0;
  Term array, length, index = address.lanes;
  const auto find_array = [&] {
    const Term start = is_indexed ? machine_.read(node_.sources.back()).base : address.base;
    std::tie(array, length) = array_in_main_range(ir_.binary("add", start, anchor - steps_back * scale), scale);
    return array;
  };
  is_indexed ? ir_.at_entry(find_array) : find_array();  // An indexed access has one array for the whole block.
  if (is_indexed) {
    const Item source = machine_.exact(machine_.read(node_.sources[0]));
    index = shape.has_vector() ? machine_.vector_of(source) : source.base;
  }
  index = ir_.binary("add", index, steps_back);
  if (!shape.has_vector()) {
    index = ir_.resized(index, 64);
    ir_.require(ir_.binary("icmp ult", index, length), otherwise);
    return {ir_.offset(ir_.offset(array, ir_.binary("shl", index, shift_)), immediate_ - anchor), {}, shape.step()};
  }
  Term fits = ir_.binary("icmp ult", index, ir_.splat(ir_.resized(length, 32), machine_.width()));
  if (scale % access_.size != 0) {
    const int64_t low_bits = (access_.size >> std::countr_zero<uint64_t>(scale)) - 1;
    fits = ir_.binary("and", fits, ir_.binary("icmp eq", ir_.binary("and", index, low_bits), 0));
  }
  ir_.require(machine_.holds_in_running(fits), otherwise);
  return {ir_.offset(array, immediate_ - anchor), machine_.in_running(index, constant(index.type, 0)), scale, true};
}

}  // namespace warpwise::jit
